package sweep

import (
	"fmt"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// nasty makes text of the pieces that mean something to a submit file, an ad or a shell.
var nasty = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", " ", "\t", "\n", "\r", "\f", "\v", "\x1f", "'", `"`, ",", ";", "=", `\`, "#", "(", ")", "$", "$(X)", "$$(X)", "$$([1])", "$ENV(HOME)",
	"$(DOLLAR)", "${1}", "`id`", "-", "--", "*", "{}", "{", "%2C", "%", "é", "\u00a0", "\xff", "\xc3", "\ufeff", "@end", "queue", "|", ">", ".",
}), 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })

func inBin(name string) (string, error) { return "/bin/" + name, nil }

func sweepOf(t interface{ Fatal(...any) }, words ...string) *Sweep {
	command, items, err := Split(words, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &Sweep{Command: command, Items: items, Find: inBin, NoShell: true}
}

// runs keeps each job's attributes as a machine would get them.
type runs struct {
	shared *classad.Ad
	jobs   []job.Attributes
}

func (*runs) NewCluster() (int, error)                  { return 1, nil }
func (r *runs) Cluster(_ int, shared *classad.Ad) error { r.shared = shared; return nil }

func (r *runs) Job(own *classad.Ad) error {
	ad, err := job.Pack(own.Own()).Unpack(r.shared)
	if err != nil {
		return err
	}
	filled, err := policy.Match{Job: ad, Slot: classad.NewAd(), Foreign: true}.Substitute()
	if err == nil {
		ad, err = filled.Unpack(ad)
	}
	r.jobs = append(r.jobs, job.AsRun(ad))
	return err
}

func submitted(t *rapid.T, s *Sweep) []job.Attributes {
	text, _, err := s.SubmitFile()
	if err == nil {
		text, err = submit.ReadText(strings.NewReader(text))
	}
	if err != nil {
		t.Fatal(err)
	}
	host := submit.Host{Dir: "/home", Now: time.Unix(0, 0), Files: submit.LocalFiles(), Knob: func(string) string { return "" }}
	description, err := submit.Parse(t.Context(), "sweep.sub", text, host, submit.Options{SkipFileChecks: true})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	var sink runs
	if warnings, err := description.Generate(t.Context(), &sink); err != nil || len(warnings) > 0 || len(sink.jobs) != s.Items.Len() {
		t.Fatalf("%d jobs, %v %v from\n%s", len(sink.jobs), warnings, err, text)
	}
	t.Log(text)
	return sink.jobs
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the paths and the shell are those of Unix")
	}
}

func TestTheSubmitFileKeepsArgumentsAsText(t *testing.T) {
	needUnix(t)
	rapid.Check(t, func(t *rapid.T) {
		first, second := rapid.SliceOfN(nasty, 1, 4).Draw(t, "first"), rapid.SliceOfN(nasty, 1, 2).Draw(t, "second")
		fixed := strings.ReplaceAll(nasty.Draw(t, "fixed"), "{", "")
		s := sweepOf(t, slices.Concat([]string{"echo", "{1}", fixed, "{2}" + fixed + "x{1}", "{}", "{#}", ":::"}, first, []string{":::"}, second)...)
		s.Name, s.StreamDir = "x"+nasty.Draw(t, "name")+"x", "/"+nasty.Draw(t, "dir")
		for n, has := range submitted(t, s) {
			a, b := first[n/len(second)], second[n%len(second)]
			want := []string{a, fixed, b + fixed + "x" + a, a, b, fmt.Sprint(n + 1)}
			if got, err := has.Arguments(); err != nil || !slices.Equal(got, want) || has.Text("Cmd") != "/bin/echo" {
				t.Fatalf("job %d runs %s with %q (%v), want %q", n, has.Text("Cmd"), got, err, want)
			}
			if want := fmt.Sprint(s.StreamDir, "/", n, ".out"); has.Text("Out") != want || has.Text("JobBatchName") != s.Name {
				t.Fatalf("job %d of %q writes %q, want %q and %q", n, has.Text("JobBatchName"), has.Text("Out"), s.Name, want)
			}
		}
	})
}

func TestAFurtherLineKeepsItsFinalBackslash(t *testing.T) {
	needUnix(t)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`[a-z]\\{1,2}`).Draw(t, "value")
		s := sweepOf(t, "echo")
		s.Commands = []string{"description=" + want}
		if got := submitted(t, s)[0].Text("JobDescription"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTheSubmitFileKeepsFileNamesAsText(t *testing.T) {
	needUnix(t)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(nasty.Filter(func(name string) bool { return strings.Trim(name, ".") != "" }), 1, 4).Draw(t, "names")
		s := sweepOf(t, append([]string{"cat", ":::"}, names...)...)
		s.Inputs, s.Outputs, s.Stdout, s.Stderr = []string{"{}", "ref/{}"}, []string{"{}.gz", "out/{}"}, "{}", "{}.err"
		for n, has := range submitted(t, s) {
			name, plan := names[n], transfer.PlanOf(has)
			got := slices.Concat(plan.Inputs, plan.Outputs, []string{path.Clean(plan.Stdout), path.Clean(plan.Stderr)})
			if want := []string{name, "ref/" + name, name + ".gz", "out/" + name, name, name + ".err"}; !slices.Equal(got, want) {
				t.Fatalf("job %d has the files %q, want %q", n, got, want)
			}
		}
	})
}

func TestAShellTakesItemsForText(t *testing.T) {
	needUnix(t)
	script := `printf '<%s>' {1} "a {1} b" 'c {1} d' "$(printf %s. {1})" {} \' "'{2}'" $(( ({#} + 1) * 2 )) | cat`
	rapid.Check(t, func(t *rapid.T) {
		item := nasty.Draw(t, "item")
		s := sweepOf(t, script, ":::", item, ":::", "x y")
		s.Shell = true
		argv := s.Jobs()(0).Argv
		got, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
		if want := fmt.Sprintf("<%s><a %[1]s b><c %[1]s d><%[1]s.><%[1]s><x y><'><'x y'><4>", item); err != nil || string(got) != want {
			t.Fatalf("%q prints %q (%v), want %q", argv, got, err, want)
		}
	})
}

func TestPlaceholders(t *testing.T) {
	for line, want := range map[string]string{
		"x {.} {/} {/.} {//} {#} ::: a/b.c/d.tar.gz": "x a/b.c/d.tar d.tar.gz d.tar a/b.c 1",
		"x {.} {/} {//} ::: a.b/.rc /top dir/":       "x a.b/.rc .rc a.b; x /top top /; x dir dir .",
		"x -v ::: a b ::: 1 2":                       "x -v a 1; x -v a 2; x -v b 1; x -v b 2",
		"x {2}{1.} ::: a.c b.c :::+ 1 2 ::: p q":     "x 1a; x 1a; x 2b; x 2b",
		"x {print} a{2} ${1} {0} {{}} { ::: i":       "x {print} a{2} ${1} {0} {i} {",
		"x {} {#}":                                   "x {} {#}",
		"x :::":                                      "",
	} {
		s := sweepOf(t, strings.Fields(line)...)
		var jobs []string
		for n := range s.Items.Len() {
			jobs = append(jobs, strings.Join(s.Jobs()(n).Argv, " "))
		}
		if got := strings.Join(jobs, "; "); got != want {
			t.Errorf("%s runs %q, want %q", line, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		text string
		nul  bool
		want []string
	}{
		{"\ufeffa\r\n\r\n \t\r\n b,c \r\n\xff#", false, []string{"a", " b,c ", "\xff#"}},
		{"\xff\xfea\x00\r\x00\n\x00\xe9\x00", false, []string{"a", "é"}},
		{"a\nb\x00\x00 \x00c", true, []string{"a\nb", " ", "c"}},
	} {
		if got, err := Read(strings.NewReader(c.text), c.nul); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q has the items %q (%v), want %q", c.text, got, err, c.want)
		}
	}
	for text, want := range map[string]string{"a\x00b\x00": "add -0", "a\n" + strings.Repeat("x", maxItemBytes+1): "item 2 is longer"} {
		if _, err := Read(strings.NewReader(text), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestACommandIsShownAsTyped(t *testing.T) {
	for _, outputs := range [][]string{nil, {"out/{}"}, {"a/{}", "b/c/{}"}} {
		s := sweepOf(t, "sh", "-c", "${1}", "sh", "{}", "y", ":::", "x")
		s.Outputs, s.NoShell = outputs, false
		l, err := s.launch(s.Jobs()(0))
		if got, want := AsTyped(l.Argv), []string{"/bin/sh", "-c", "${1}", "sh", "x", "y"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("with the outputs %q, it is %q (%v), want %q", outputs, got, err, want)
		}
	}
}
