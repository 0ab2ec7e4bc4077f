package paths

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestAPathIsReadByTheRulesOfItsDirectory(t *testing.T) {
	for _, c := range [][3]string{
		{"/tmp", "a/b", "/tmp/a/b"},
		{"/", "link/../a", "/link/../a"},
		{"/tmp", "/etc/a", "/etc/a"},
		{"/tmp", `U:\a`, `/tmp/U:\a`},
		{"/tmp", "NUL", "/tmp/NUL"},
		{`C:\my work`, `in\a b.txt`, `C:\my work\in\a b.txt`},
		{`C:\`, "in/", `C:\in\`},
		{`C:\work`, "U:", `U:\`},
		{`C:\work`, "u:data", `u:\data`},
		{`C:\work`, "U:/data", `U:\data`},
		{`C:\work`, `\data`, `C:\data`},
		{`C:\work`, `\\host\share`, `\\host\share`},
		{`\\host\share\work`, "/data", `\\host\share\data`},
		{`\\host\share`, "a", `\\host\share\a`},
		{`C:\work`, `\\?\D:\a`, `D:\a`},
		{`\\?\UNC\host\share`, "a", `\\host\share\a`},
		{`C:\work`, "nul", "NUL"},
		{`C:\work`, "/dev/null", "NUL"},
	} {
		if got := StyleOf(c[0]).Resolve(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestWhatWindowsCannotHold(t *testing.T) {
	for name, cause := range map[string]string{
		"CON": "CON is a device", "d/aux.txt": "AUX is a device", "nul .tar.gz": "NUL is a device", "com1/a": "COM1 is a device",
		"LPT²": "LPT² is a device", "conout$": "CONOUT$ is a device",
		"a<b": "character <", "a>b": "character >", "12:30": "character :", `"a"`: `character "`, `..\a`: `name "..\a", which has the character \`,
		"a|b": "character |", "a?": "character ?", "*": "character *", "a\nb": `"a\nb", which has a control`, "a\x00": "control",
		"a.": "dot or a space", "d /a": "dot or a space", ".. /a": "dot or a space", "...": "dot or a space", "caf\xe9": "save that file as UTF-8",
		strings.Repeat("a", 256): "longer than 255", strings.Repeat("😀", 128): "longer than 255", strings.Repeat("a/", 16001): "longer than 32000",

		"console": "", "com10": "", "com0": "", "a.con": "", "auxiliary.txt": "", " a": "", ".a": "", "./a/../b/": "", "café ~1;,=%&^": "",
		strings.Repeat("é", 255): "", strings.Repeat("deep/", 100): "",
	} {
		err := Windows.Check(name)
		if (err == nil) != (cause == "") || err != nil && (!strings.Contains(err.Error(), cause) || !errors.Is(err, syscall.EINVAL)) {
			t.Errorf("%.40q: %v, want %q", name, err, cause)
		}
		if err := Unix.Check(name); err != nil {
			t.Error(err)
		}
	}
}

func TestTwoSpellingsOfOneName(t *testing.T) {
	seen := Spellings{}
	if err := errors.Join(seen.Add("d/École"), seen.Add("d/École"), seen.Add("e/école"), seen.Add("straße"), seen.Add("STRASSE")); err != nil {
		t.Error(err)
	}
	if err := seen.Add("D/école"); err == nil || !strings.Contains(err.Error(), `"D/école", which differs from "d/École"`) {
		t.Error(err)
	}
}

func TestANameThatPassesStaysUnderItsDirectory(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "C", ":", `\`, ".", " ", "?", "nul", "$", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "name"), "")
		if got := Windows.Resolve(`D:\scratch`, name); Windows.Check(name) == nil && (got != `D:\scratch\`+name || strings.Count(got, `\`) != 2) {
			t.Errorf("it is %s", got)
		}
		if once := Windows.Slashed(name); Windows.Slashed(once) != once {
			t.Errorf("it is slashed to %s, and then to %s", once, Windows.Slashed(once))
		}
	})
}
