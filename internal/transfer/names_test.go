package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func preservingPlan(attributes map[string]string) *wire.TransferPlan {
	ad := classad.NewAd()
	for name, text := range attributes {
		ad.SetValue(name, classad.String(text))
	}
	ad.SetValue("PreserveRelativePaths", classad.Bool(true))
	return PlanOf(job.Of(ad))
}

func TestEveryMachineReadsAnAdFromWindowsAlike(t *testing.T) {
	plan := preservingPlan(map[string]string{
		"Iwd": `U:\`, "Cmd": `C:\my tools\run.sh`, "In": "nul", "Out": `logs\Out`, "Err": `u:\LOGS\out`,
		"TransferInput":  `in\a, D:\far\b, \\host\share\c, all\, ..\d, \e, E:f, https://h/g`,
		"TransferOutput": `res\a, b, c`, "TransferOutputRemaps": `res\a = D:\kept\ ; b = NUL; c = \\host\share\c`,
	})
	var arrivals, targets []string
	for _, item := range plan.Inputs {
		arrivals = append(arrivals, arrival(plan, item))
	}
	for _, item := range plan.Outputs {
		targets = append(targets, target(plan, arrival(plan, item), Entry{Item: item}))
	}
	if want := []string{"in/a", "b", "c", "all", "d", "e", "f"}; !slices.Equal(arrivals, want) {
		t.Errorf("the inputs arrive as %q, want %q", arrivals, want)
	}
	if want := []string{`D:\kept\a`, "NUL", `\\host\share\c`}; !slices.Equal(targets, want) {
		t.Errorf("the outputs go to %q, want %q", targets, want)
	}
	if program := ExecutableIn("", plan); program != "run.sh" || plan.Stdin != "" || !sharesStream(plan) || StreamDestination(plan, plan.Stdout) != `U:\logs\Out` {
		t.Errorf("it runs %s, by the plan %v", program, plan)
	}
}

func TestEveryMachineReadsAnAdFromUnixAlike(t *testing.T) {
	plan := preservingPlan(map[string]string{"Iwd": "/tmp", "Cmd": "/home/u/run.bat", "In": "/dev/null", "Out": "NUL", "Err": "nul", "TransferInput": `/far/a, C:\b`})
	if ExecutableIn("", plan) != "run.bat" || plan.Stdin != "" || sharesStream(plan) || StreamDestination(plan, plan.Stdout) != "/tmp/NUL" ||
		arrival(plan, plan.Inputs[0]) != "a" || arrival(plan, plan.Inputs[1]) != `C:\b` {
		t.Errorf("the plan is %v", plan)
	}
}

// putAll puts "item" or "item>below", where a last slash makes a directory, and returns the first error.
func putAll(t *testing.T, sink Sink, names ...string) (first error) {
	for _, name := range names {
		name, isDir := strings.CutSuffix(name, "/")
		item, below, _ := strings.Cut(name, ">")
		entry := Entry{Item: item, Below: below, Mode: 0o644}
		if isDir {
			entry.Mode = fs.ModeDir | 0o755
		}
		first = errors.Join(first, sink.Put(t.Context(), entry, strings.NewReader("")))
	}
	return first
}

func namesUnder(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func mentions(err error, text string) bool {
	return (err == nil) == (text == "") && (err == nil || strings.Contains(err.Error(), text))
}

func TestASandboxOnWindowsRefusesWhatItCannotHold(t *testing.T) {
	for _, c := range []struct {
		plan              map[string]string
		sent, kept, cause string
	}{
		{nil, "/far/away:1/a d/ d>b", "a d/b", ""},
		{nil, `aux.txt C:\a ..\..\a a:stream a. d/ d>..\..\a d>con`, "", `"aux.txt", since AUX is a device there; rename it`},
		{nil, "data Data", "data", `"Data", which differs from "data" only by letter case`},
		{map[string]string{"Iwd": `C:\`}, "d/ D/ d>a", "d/a", ""},
		{map[string]string{"TransferInput": `https://h/..\..\a`}, "", "", `"..\..\a", which has the character \`},
		{map[string]string{"TransferOutput": "at 12:30"}, "", "", `"at 12:30", which has the character :, so the job could not make that output`},
		{map[string]string{"TransferOutput": `res\a, C:\b`}, "", "", ""},
	} {
		dir := t.TempDir()
		scratch := filepath.Join(dir, "1", "scratch")
		if err := os.MkdirAll(scratch, 0o700); err != nil {
			t.Fatal(err)
		}
		sandbox, err := openSandbox(scratch, preservingPlan(c.plan), newNamer(paths.Windows, renameInput))
		if err == nil {
			err = errors.Join(putAll(t, sandbox, strings.Fields(c.sent)...), sandbox.Close())
		}
		if kept := strings.ReplaceAll(strings.Join(namesUnder(dir), " "), "1/scratch/", ""); kept != c.kept || !mentions(err, c.cause) {
			t.Errorf("%v %s: kept %q, %v", c.plan, c.sent, kept, err)
		}
	}
}

func TestALandingOnWindowsRefusesWhatItCannotHold(t *testing.T) {
	for _, c := range []struct{ outputs, remaps, sent, kept, cause string }{
		{"", "", `..\..\a C:a a:stream nul COM1.log a. \a b`, "b", "give it one with transfer_output_remaps"},
		{"", "", "out OUT", "out", `only by letter case`},
		{"", "12:30 = noon; OUT = other", "12:30 out OUT", "noon other out", ""},
		{"", "12:30 = kept/", "12:30", "", `"12:30", which has the character :`},
		{"d", "", `d/ d>..\..\..\a d>con/ d>con/a d>b`, "d/b", `which has the character \`},
		{"aux", "aux = extra", "aux/ aux>a aux>prn", "extra/a", `"prn", since PRN is a device`},
		{`res\a`, "", "res/a", "res/a", ""},
	} {
		dir := t.TempDir()
		attributes := map[string]string{"Iwd": filepath.Join(dir, "1", "iwd"), "TransferOutputRemaps": c.remaps}
		if c.outputs != "" {
			attributes["TransferOutput"] = c.outputs
		}
		landing := NewLanding(preservingPlan(attributes))
		landing.names = newNamer(paths.Windows, remapOutput)
		err := errors.Join(os.MkdirAll(attributes["Iwd"], 0o700), putAll(t, landing, strings.Fields(c.sent)...), landing.Sync(t.Context()))
		if kept := strings.ReplaceAll(strings.Join(namesUnder(dir), " "), "1/iwd/", ""); kept != c.kept || !mentions(err, c.cause) {
			t.Errorf("%s: kept %q, %v", c.sent, kept, err)
		}
	}
}
