package shown

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

func load(t testing.TB, text string) *dag.DAG {
	d, err := dag.Load([]string{"w.dag"}, dag.Options{Read: func(string) (string, error) { return text, nil }})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestOddNamesSurviveEachFormat(t *testing.T) {
	names := []string{`a"b`, `c\`, "año", "*/]", "x&lt;"}
	s := Outset(time.Unix(0, 0), load(t, "JOB "+strings.Join(names, " s\nJOB ")+" s\nPARENT a\"b CHILD c\\ año\n"))
	var status, dot strings.Builder
	if s.WriteStatus(&status, time.Minute) != nil || s.WriteDot(&dot, "") != nil {
		t.Fatal("a write failed")
	}
	var read []string
	for ad, err := range classad.Read(strings.NewReader(status.String()), classad.New) {
		if err != nil {
			t.Fatal(err)
		}
		if name, ok := ad.Eval("Node").AsString(); ok {
			read = append(read, name)
		}
	}
	if !slices.Equal(read, names) {
		t.Errorf("the status file names %q", read)
	}
	for _, want := range []string{`"a\"b" -> "c\\";`, `"a\"b" -> "año";`, `"x&lt;" [shape=ellipse label="x&amp;lt; (I)"];`} {
		if !strings.Contains(dot.String(), want) {
			t.Errorf("no %s in\n%s", want, &dot)
		}
	}
}

func dense(parents, children int) string {
	var nodes, link strings.Builder
	for i := range parents + children {
		if fmt.Fprintf(&nodes, "JOB n%d s\n", i); i == parents {
			link.WriteString(" CHILD")
		}
		fmt.Fprintf(&link, " n%d", i)
	}
	return nodes.String() + "PARENT" + link.String() + "\n"
}

func TestOnlyALinkThatIsBigOnBothSidesIsDrawnThroughAPoint(t *testing.T) {
	for _, c := range [][3]int{{50, 50, 2500}, {51, 50, 101}, {1, 5000, 5000}, {3000, 3000, 6000}} {
		var dot strings.Builder
		err := Outset(time.Now(), load(t, dense(c[0], c[1]))).WriteDot(&dot, "")
		if edges := strings.Count(dot.String(), "->"); edges != c[2] || err != nil {
			t.Errorf("%d parents of %d children take %d edges, want %d (%v)", c[0], c[1], edges, c[2], err)
		}
	}
}

func TestTag(t *testing.T) {
	for description, want := range map[string]string{
		"executable = x\n":                                          "",
		"+pegasus_site = \"local\"\r\n":                             "local",
		"# +pegasus_site = \"no\"\n":                                "",
		"MY.Pegasus_Site=\"a\"\n":                                   "a",
		"+job_tag_name = \"+t\"\n+t = \"b\"\n+pegasus_site = \"c\"": "b",
	} {
		if got := Tag(description); got != want {
			t.Errorf("%q has the tag %q, want %q", description, got, want)
		}
	}
}

// retried is the notes of a node that succeeds at its second try.
func retried() (notes []engine.Note) {
	for try, status := range []int{3, 0} {
		id := job.ID{Cluster: 7 + try}
		for _, note := range []engine.Note{
			{What: engine.Submitted, Outcome: engine.Outcome{Cluster: id.Cluster, Jobs: 1}},
			{What: engine.JobChanged, Job: engine.Update{ID: id, Status: job.Running, Event: eventlog.TypeExecute}},
			{What: engine.JobChanged, Job: engine.Update{ID: id, Status: job.Completed}},
			{What: engine.JobsEnded, Job: engine.Update{ID: id}, Outcome: engine.Outcome{Status: status}},
		} {
			note.Try = try
			notes = append(notes, note)
		}
	}
	return notes
}

func TestRecoveryAfterAnyLineNeitherRepeatsNorLosesOne(t *testing.T) {
	const earlierRun = "1 INTERNAL *** DAGMAN_STARTED 1.0 ***\n1 a SUBMIT 7.0 t - 5\n1 INTERNAL *** DAGMAN_STARTED 6.0 ***\n"
	want := []string{
		"2 a SUBMIT 7.0 t - 6\n", "2 a EXECUTE 7.0 t - 6\n", "2 a JOB_TERMINATED 7.0 t - 6\n", "2 a JOB_FAILURE 3 t - 6\n",
		"2 a SUBMIT 8.0 t - 7\n", "2 a EXECUTE 8.0 t - 7\n", "2 a JOB_TERMINATED 8.0 t - 7\n", "2 a JOB_SUCCESS 0 t - 7\n",
	}
	for cut := range len(want) + 1 {
		for _, between := range []string{"", "2 INTERNAL *** DAGMAN_STARTED 6.0 ***\n2 INTERNAL *** RECOVERY_STARTED ***\n"} {
			j := NewJobStates(load(t, "JOB a s\n"), func(*dag.Node) string { return "t" })
			if err := j.Read(strings.NewReader(earlierRun+strings.Join(want[:cut], "")+between), true, true); err != nil {
				t.Fatal(err)
			}
			for _, note := range retried() {
				note.Replayed = true
				j.Tell(time.Unix(2, 0), note)
			}
			if got := string(j.Lines()); got != strings.Join(want[cut:], "") {
				t.Errorf("after %d lines and %q, it adds\n%s", cut, between, got)
			}
		}
	}
}

func FuzzAnyLogIsFollowedByWholeLines(f *testing.F) {
	f.Add("1 INTERNAL *** DAGMAN_STARTED 1.0 ***\n1 a SUBMIT 7.0 - - 1\n1 a EXE")
	d := load(f, "JOB a s\n")
	f.Fuzz(func(t *testing.T, log string) {
		j := NewJobStates(d, func(*dag.Node) string { return "" })
		if err := j.Read(strings.NewReader(log), true, false); err != nil {
			t.Fatal(err)
		}
		j.Tell(time.Unix(2, 0), retried()[0])
		if all := "\n" + log + string(j.Lines()); !strings.Contains(all[len(log):], "\n2 a SUBMIT 7.0 - - ") {
			t.Errorf("it becomes %q", all)
		}
	})
}

func BenchmarkMillionNodes(b *testing.B) {
	e := engine.New(time.Now(), load(b, dense(1000, 999_000)), engine.Settings{}, nil, nil)
	s := Take(time.Now(), e, nil)
	b.Run("snapshot", func(b *testing.B) {
		for b.Loop() {
			Take(s.Time, e, nil)
		}
	})
	for name, step := range map[string]func() error{
		"status": func() error { return s.WriteStatus(io.Discard, time.Minute) },
		"dot":    func() error { return s.WriteDot(io.Discard, "") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := step(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
