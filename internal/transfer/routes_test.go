package transfer

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func planWith(t *testing.T, attributes string) *wire.TransferPlan {
	t.Helper()
	ad, err := classad.ParseAd(`[Iwd = "/iwd"; ` + attributes + "]")
	if err != nil {
		t.Fatal(err)
	}
	return PlanOf(job.Of(ad))
}

func TestWhichOutputsHaveURLs(t *testing.T) {
	const listed = `TransferOutput = "a, d, sub/b"; `
	for _, c := range []struct {
		attributes string
		entry      Entry
		want       string
	}{
		{`TransferOutputRemaps = "a = https://h/x?k=v"`, Entry{Item: "a"}, "https://h/x?k=v"},
		{`TransferOutputRemaps = "a = https://h/x"`, Entry{Item: "b"}, ""},
		{`TransferOutputRemaps = "a = b; b = https://h/x/"`, Entry{Item: "a"}, "https://h/x/a"},
		{listed + `TransferOutputRemaps = "d = https://h/x?k=v"`, Entry{Item: "d", Below: "e/5% #1?"}, "https://h/x/e/5%25%20%231%3F?k=v"},
		{listed + `TransferOutputRemaps = "d = s3://h/x"`, Entry{Item: "d", Below: "5% #1?"}, "s3://h/x/5% #1?"},
		{listed + `TransferOutputRemaps = "d = file:///x"`, Entry{Item: "d", Mode: fs.ModeDir}, "file:///x"},
		{listed + `TransferOutputRemaps = "d = file:///x; d/e = here"`, Entry{Item: "d", Below: "e"}, ""},
		{listed + `OutputDestination = "s3://h/x"`, Entry{Item: "sub/b"}, "s3://h/x/b"},
		{listed + `OutputDestination = "s3://h/x/"; PreserveRelativePaths = true`, Entry{Item: "sub/b"}, "s3://h/x/sub/b"},
		{listed + `OutputDestination = "s3://h/x"; TransferOutputRemaps = "a = z"`, Entry{Item: "a"}, "s3://h/x/z"},
		{listed + `OutputDestination = "s3://h/x"; TransferOutputRemaps = "a = /z"`, Entry{Item: "a"}, ""},
		{`OutputDestination = "s3://h/x"; Out = "out"`, Entry{Item: StdoutName}, ""},
		{`OutputDestination = "s3://h/x"; Out = "s3://h/x"; Err = "s3://h/x"`, Entry{Item: StderrName}, "s3://h/x/_condor_stderr"},
		{`Out = "https://h/out"`, Entry{Item: StdoutName}, "https://h/out"},
	} {
		if got := divert(planWith(t, c.attributes), nil).urlOf(c.entry); got != c.want {
			t.Errorf("with %s, %+v goes to %q, not %q", c.attributes, c.entry, got, c.want)
		}
	}
}

func TestOnlyDeclaredObjectsAreSigned(t *testing.T) {
	listed := planWith(t, `TransferInput = "s3://h/b/in, https://h/in"; TransferOutput = "d"; OutputDestination = "s3://h/b/out"`)
	automatic := planWith(t, `OutputDestination = "s3://h/b/out"`)
	for _, c := range []struct {
		plan         *wire.TransferPlan
		file         *wire.URLFile
		upload, want bool
	}{
		{listed, &wire.URLFile{Url: "s3://h/b/in"}, false, true},
		{listed, &wire.URLFile{Url: "s3://h/b/other"}, false, false},
		{listed, &wire.URLFile{Url: "https://h/in"}, false, false},
		{listed, &wire.URLFile{Url: "s3://h/b/in", Item: "in"}, true, false},
		{listed, &wire.URLFile{Url: "s3://h/b/out/d/f", Item: "d", Below: "f"}, true, true},
		{listed, &wire.URLFile{Url: "s3://h/b/out/d/f", Item: "d", Below: "f"}, false, false},
		{listed, &wire.URLFile{Url: "s3://h/b/out/e", Item: "e"}, true, false},
		{listed, &wire.URLFile{Url: "s3://h/b/out/../in", Item: "d", Below: "../../in"}, true, false},
		{listed, &wire.URLFile{}, true, false},
		{automatic, &wire.URLFile{Url: "s3://h/b/out/e", Item: "e"}, true, true},
		{automatic, &wire.URLFile{Url: "s3://h/b/out/../in", Item: "../in"}, true, false},
	} {
		if got := MaySign(c.plan, []*wire.URLFile{c.file}, c.upload); got != c.want {
			t.Errorf("%v, as an upload %v: got %v", c.file, c.upload, got)
		}
	}
}

func TestTheAccessPointTakesNoFileThatIsBoundForAURL(t *testing.T) {
	plan := planWith(t, `OutputDestination = "https://h/x"`)
	plan.Iwd = t.TempDir()
	if err := NewLanding(plan).Put(t.Context(), Entry{Item: "a", Size: 1}, strings.NewReader("a")); !errors.Is(err, syscall.EPERM) {
		t.Errorf("got %v", err)
	}
}
