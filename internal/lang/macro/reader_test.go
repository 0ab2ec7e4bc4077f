package macro

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

func testTemplate(category, name string) (string, error) {
	switch category + ":" + name {
	case "T:Show", "T:":
		return "X = $(X)[$(0)|$(0#)|$(1)|$(2:none $(1))|$(2?)|$(2+)]", nil
	case "T:Loop":
		return "use T : Loop", nil
	}
	return "", errors.New("no such template")
}

// readAmongFiles reads text in a directory that has files to include.
func readAmongFiles(t *testing.T, text string) *Reader {
	r := &Reader{Table: &Table{}, Dir: t.TempDir(), Template: testTemplate}
	for name, content := range map[string]string{
		"part": "X = $(X)part", "dos file": "\ufeffX = dos\r\n", "ping": "include : pong", "pong": "include : ping\ninclude : ping",
		"closer": "endif", "cache": "X = cached",
	} {
		if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r.Read("file", text)
	return r
}

func TestRead(t *testing.T) {
	for _, c := range [][2]string{
		{"[heading]\n  # X = no\n\tx\t=  a  # b ", "a  # b"},
		{"X = a \\ \r\n# c \\\r\n  b\\\r\nc\r\n", "a bc"},
		{"X = a \\\n\nY = b", "a"},
		{"X = caf\xe9 voil\xc3\xa0", "caf\xe9 voil\xc3\xa0"},
		{"# c\rX = a \\\r b\rY = c\r", "a b"},
		{"X = a\rb\n", "a\rb"},
		{"X : old", "old"},
		{"if = 3\nuse = 4\nX = $(if)$(use)", "34"},
		{"Y = X\n$(Y) = named", "named"},
		{"X = 5\nX = $INT(X,%02d)$(Unset:$(x))", "055"},
		{"X = 0\nX @=end\n $(X)\n\n # c\n if b\n@end2\n @end\n", "0\nif b\n@end2"},
		{"if false\nY @=end\nendif\n@end\nnonsense\nif no such\nendif\nelse\nX = 1\nendif # done", "1"},
		{"if 0\nX = a\nelse if 1\nX = b\nelif nonsense\nX = c\nelse\nX = d\nendif", "b"},
		{"X = 1\nF = part\ninclude : $(F)\n@INCLUDE:part\ninclude ifexist : absent", "1partpart"},
		{"include : dos file", "dos"},
		{"include command into cache : never-run", "cached"},
		{"use T : Show, Show(a) Show (f(a,b), $(Y), c)\nY = late", "[|0||none |0|][a|1|a|none a|0|][f(a,b), late, c|3|f(a,b)|late|1|late, c]"},
	} {
		r := readAmongFiles(t, c[0])
		if got, err := r.Table.Value("X", nil); got != c[1] || err != nil || r.Problems != nil {
			t.Errorf("%q gives %q, %v, %v; want %q", c[0], got, err, r.Problems, c[1])
		}
	}
}

func TestConditions(t *testing.T) {
	for want, conditions := range map[string][]string{
		"yes": {"TRUE", "Yes", "t", "-1", "0.5", "! false", "!$(Unset)", "$(Unset:1)", "defined a", "defined $(A)", "!defined Empty",
			"defined use T", "defined use T:Show", "version >= 8.1.6", "version > 9.0", "version != 7.4", "$INT(2 > 1)"},
		"no": {"false", "NO", "0.0", "$(Unset)", "defined Unset", "defined $(Unset)", "defined use T:Other", "version <= 8.8", "version == 999.0"},
	} {
		for _, condition := range conditions {
			r := readAmongFiles(t, "A = 1\nEmpty =\nif "+condition+"\nX = yes\nelse\nX = no\nendif")
			if got, _ := r.Table.Value("X", nil); got != want || r.Problems != nil {
				t.Errorf("if %s: %s, %v", condition, got, r.Problems)
			}
		}
	}
	for test, want := range map[string]bool{"== 8.2": true, "<= 8.2": true, "> 8.2": false, "> 8.2.2": true, "< 8.10": true} {
		if got, err := versionIs("8.2.3", test); got != want || err != nil {
			t.Errorf("8.2.3 %s: %v, %v", test, got, err)
		}
	}
}

func TestReadProblems(t *testing.T) {
	for _, c := range [][]string{
		{"word\nA += 1\n+A = 1\n= 1", `file:1: cannot understand "word"`, "file:2: cannot understand \"A += 1\"; to add", `file:3: "+A" is not a valid name`, "file:4:"},
		{"endif\nif 1\nelse\nelif 1", "file:1: this endif has no if", "file:4: this elif comes after the else", "file:2: this if has no endif"},
		{"if a && b\nendif\nif version >= 9\nendif\nif\nendif", "file:1: the condition", "not a version test", "file:5: the condition is missing"},
		{"if 1\ninclude : closer", "closer:1: this endif has no if", "file:1: this if has no endif"},
		{"\nX @=end\ntext", "file:2: this multi-line value never ends"},
		{"A = 1\nwarning : careful $(A)\nerror : stop\nunread", "file:2: warning: careful 1", "file:3: error: stop"},
		{"include : absent\ninclude maybe : part\ninclude into f : part", "file:1: cannot read absent", `no option "maybe"`, "into needs a command"},
		{"include : ping", "limit of 64: ping -> pong -> ping"},
		{"use T : Other Show(\nuse T : Loop", "file:1: no such template", "file:1: cannot understand", "file:2: includes form a cycle"},
		{"A = 1\nB\x00", "file:2: this is not text"},
	} {
		problems := readAmongFiles(t, c[0]).Problems
		if len(problems) != len(c)-1 {
			t.Errorf("%q gives:\n%v", c[0], problems)
			continue
		}
		for i, problem := range problems {
			wantError(t, problem, c[i+1])
		}
	}
}

func TestStatementTakesLines(t *testing.T) {
	var heard []string
	r := Reader{Table: &Table{}, Attributes: true}
	r.Statement = func(line string, pos source.Pos, rest *Lines) bool {
		row, _, _ := rest.Raw()
		value, _ := r.Table.Value("my.site", nil)
		heard = append(heard, fmt.Sprint(pos, "|", line, "|", row, "|", value))
		return true
	}
	r.Read("file", "+Site = 1\nif no\nqueue\nendif\nqueue $(n) from a:b\r\n a = b\\\r\n+Site = 2")
	if want := []string{`file:5|queue $(n) from a:b| a = b\|1`}; !slices.Equal(heard, want) || r.Problems != nil {
		t.Errorf("got %q, %v; want %q", heard, r.Problems, want)
	}
}

func TestCommandWords(t *testing.T) {
	if got, want := commandWords(` C:\bin\x  "a b"c '' 'it"s' "open `), []string{`C:\bin\x`, "a bc", "", `it"s`, "open"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrintThenRead(t *testing.T) {
	line := rapid.StringMatching(`[a-z$(=:"é]([a-z$()=:#@\\" é]{0,12}[a-z)"])?`)
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(line, 1, 3).Draw(t, "lines")
		end := rapid.SampledFrom([]string{"\n", "\r\n", " \n# comment\\\n"}).Draw(t, "end")
		text := "KEY_0 @=END" + end + strings.Join(lines, end) + end + "@END" + end + "KEY_1 = \\" + end + lines[0]
		r := Reader{Table: &Table{}}
		r.Read("file", text)
		if d := r.Table.Definitions(); len(d) != 2 || d[0].Raw() != strings.Join(lines, "\n") || d[1].Raw() != lines[0] {
			t.Fatalf("%q does not read back: %v", text, r.Problems)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add("if defined a\nb @=e\n$Fdb(a)$INT(1,%3x)$SUBSTR(b,-1,2)\n@e\nelif version > 1.2\nuse T : Show(a,$(b:c))\nendif")
	f.Add("a = $(a:$CHOICE(0,b,c))$RANDOM_INTEGER(1,9,2)$REAL(1,%g)$BASENAME(a/b,b)$(1+:x)\\\n$ENV(X:y)")
	f.Fuzz(func(t *testing.T, text string) {
		for lines := NewLines("file", text); lines.rest != ""; {
			if line, _, _ := lines.Next(); strings.Contains(strings.ToLower(line), "include") {
				t.Skip("it would open files and run programs")
			}
		}
		FillArguments(text, "a,,b")
		r := Reader{Table: &Table{}, Template: testTemplate}
		r.Read("file", text)
		for _, d := range r.Table.Definitions() {
			value, err := r.Table.ExpandDefinition(d, nil)
			if problem, ok := errors.AsType[source.Problem](err); err != nil && (!ok || problem.Pos.Line == 0) {
				t.Errorf("an error with no place: %v", err)
			}
			if len(value) > MaxSize || len(d.Raw()) > d.size {
				t.Errorf("%s passes its bounds", d.Name)
			}
		}
	})
}
