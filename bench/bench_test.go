//go:build linux

package main

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// measure runs the benchmark at a tiny size, and makes sure that it leaves no file behind.
func measure(t *testing.T, args ...string) (report *results.Report, table string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "b") //nolint:usetesting // other users cannot enter a test's own
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	saved, printed := filepath.Join(t.TempDir(), "report.json"), &strings.Builder{}
	o, err := parse(append([]string{"--size", "0.002", "--dir", dir, "--save", saved}, args...))
	if err == nil {
		err = run(t.Context(), o, printed)
	}
	if err == nil {
		report, err = results.Load(saved)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
	return report, printed.String()
}

// onPath starts a pool, and lets the tools on PATH reach it.
func onPath(t *testing.T, settings ...string) *testpool.Pool {
	t.Helper()
	pool := testpool.New(t, settings...)
	pool.Run("kuntur", "up")
	for _, variable := range pool.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return pool
}

func binary(t *testing.T) string { return testpool.New(t).Command("kuntur").Path }

func expectFigures(t *testing.T, report *results.Report, system string, figures ...results.Figure) {
	t.Helper()
	for _, figure := range figures {
		if series := report.Find(figure.Name, system); series == nil || series.Value <= 0 {
			t.Errorf("%s on %s is %v; skipped: %q", figure.Name, system, series, report.Skipped)
		}
	}
}

func TestEveryEventRunsThroughTheToolsOnPath(t *testing.T) {
	pool := onPath(t)
	pool.Write("other.sub", "executable = /bin/true\nhold = true\nqueue\n")
	pool.Run("condor_submit", "other.sub")
	report, table := measure(t, "--on", "condor")
	expectFigures(t, report, "Kuntur",
		turnaroundTime, shortJob, sandboxJob, chainNode, wideNode, submitTime, listTime, removeTime, fillTime, bigFile, smallFiles)
	expectFigures(t, report, results.Floor, shortJob)
	if !strings.Contains(table, "times floor (goal: at most 1.5") {
		t.Errorf("there is no ratio to the floor:\n%s", table)
	}
	if left := pool.Run("condor_q", "-af", "ClusterId"); left != "1\n" {
		t.Errorf("the queue has the clusters %q, and should have only the one that was there before", left)
	}
}

func TestTheBindingsAreTimed(t *testing.T) {
	python := filepath.Join(testpool.Stock(t), "python")
	pool := onPath(t, "COLLECTOR_PORT=0")
	pool.Write("python", "#!/bin/sh\neval \"$(kuntur env)\"\nexec "+python+" \"$@\"\n")
	wrapper := filepath.Join(pool.Dir, "python")
	if err := os.Chmod(wrapper, 0o755); err != nil {
		t.Fatal(err)
	}
	report, _ := measure(t, "--on", "condor", "--python", wrapper, "bindings")
	expectFigures(t, report, "Kuntur", bindingsSubmit, bindingsQuery, bindingsWhole)
}

func TestAnEventThatWouldNeverEndIsSkipped(t *testing.T) {
	onPath(t, "MAX_JOBS_PER_SUBMISSION=10")
	_, table := measure(t, "--on", "condor", "--size", "0.02", "queue", "running")
	for _, want := range []string{"needs a MAX_JOBS_PER_SUBMISSION of 2000", "needs 10 free slots"} {
		if !strings.Contains(table, want) {
			t.Errorf("%q is missing from:\n%s", want, table)
		}
	}
}

func TestFilesTravelThroughAJoinedWorker(t *testing.T) {
	joined := "joined=" + binary(t)
	report, _ := measure(t, "--on", joined, "files")
	expectFigures(t, report, joined, bigFile, smallFiles)
}

func TestASharedPoolIsComparedWithAPersonalOne(t *testing.T) {
	testpool.Isolated(t, func(t *testing.T) {
		alice, err := user.Lookup("alice")
		if err != nil {
			t.Fatal(err)
		}
		t.Setenv(accountVariable, alice.Uid)
		personal, shared := "personal="+binary(t), "shared="+binary(t)
		report, table := measure(t, "--on", personal+","+shared, "sandbox")
		expectFigures(t, report, personal, sandboxJob)
		if !strings.Contains(table, "times "+personal+" (goal") && !strings.Contains(table, "it needs cgroups") {
			t.Errorf("there is neither a ratio nor a reason for none:\n%s", table)
		}
	})
}

func TestWrongResultsAreNoticed(t *testing.T) {
	dir := t.TempDir()
	c := &condor{heat: &heat{dir: dir}}
	for name, text := range map[string]string{
		"out.0": "0\n", "out.1": "0\n", "sent/a": "one", "same/a": "one", "changed/a": "two", "renamed/b": "one",
		"log": "005 (1.0.0) Job terminated.\n\t(1) Normal termination (return value 1)\n...\n",
	} {
		_ = os.Mkdir(filepath.Dir(c.path(name)), 0o755) // it may be there
		if err := os.WriteFile(c.path(name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for what, err := range map[string]error{"one output": checkOutputs(dir, 1), "a copy": sameFiles(c.path("sent"), c.path("same"))} {
		if err != nil {
			t.Errorf("%s is right, and was refused: %v", what, err)
		}
	}
	for what, err := range map[string]error{
		"another job's output": checkOutputs(dir, 2), "a failed job": c.expect(succeeded, 1),
		"a changed file": sameFiles(c.path("sent"), c.path("changed")), "a renamed file": sameFiles(c.path("sent"), c.path("renamed")),
	} {
		if err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestSlotsAreCounted(t *testing.T) {
	const table = "Partitionable 8 512 Idle here\nDynamic 1 128 Busy here\nStatic 2 4096 Idle there\nStatic 2 4096 Busy there\n"
	for domain, want := range map[string][2]int{"": {6, 4}, "HERE": {4, 3}, "there": {2, 1}, "nowhere": {}} {
		if all, free := countSlots(table, domain); [2]int{all, free} != want {
			t.Errorf("in %q there are %d slots and %d free, want %v", domain, all, free, want)
		}
	}
}

func TestTheWorkIsNotDoneInTmp(t *testing.T) {
	for args, want := range map[string]string{"": "", "--on condor,shared": "/var/tmp", "--on shared --dir /data": "/data"} {
		if o, err := parse(strings.Fields(args)); err != nil || o.dir != want {
			t.Errorf("%q works in %q, want %q; error: %v", args, o.dir, want, err)
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for _, args := range []string{"sprint", "--size 0", "--size NaN", "--repeat 0", "--patience 0s"} {
		if _, err := parse(strings.Fields(args)); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
