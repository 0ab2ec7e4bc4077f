//go:build linux

// Command bench times the same work on HTCondor, Kuntur and Slurm, and with no scheduler at all.
//
//	events.go    the kinds of work, their figures and sizes
//	race.go      taking turns, and the ratios
//	condor.go    driving a pool through the condor_* tools
//	jobs.go      the events of short jobs and workflows, on such a pool
//	load.go      those of many jobs and many files
//	bindings.go  that of HTCondor's Python package
//	needs.go     whether such a pool can do an event
//	pools.go     the Kuntur pools that it starts by itself
//	slurm.go     driving Slurm
//	floor.go     no scheduler
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/spf13/pflag"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

const usage = `Usage: go run ./bench [FLAGS] [EVENT...]

Times the same work on batch systems, and checks its results. It removes its own jobs and files, and no others.

Events, by default all:
%s
Systems for --on, by default the first two where their tools are on PATH:
  condor     the pool that the condor_* tools on PATH reach: Kuntur's or HTCondor's
  slurm      the cluster that sbatch reaches
  personal   a throwaway Kuntur pool of an ordinary user, with 4 slots
  shared     the same started by root, with each job in a cgroup; it needs root
  joined     an access point, and a worker that joins it over TLS on loopback
  floor      the short jobs with no scheduler; always included
Kuntur is built from the checkout, unless a pool is given a binary, as in personal=/usr/local/bin/kuntur.

Flags:
%s`

type options struct {
	on       []string
	events   []event
	size     scale
	repeat   int
	dir      string
	patience time.Duration
	save     string
	python   string
}

func main() {
	o, err := parse(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the cleaning up
	if err = provideAccount(o); err == nil {
		err = run(ctx, o, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (o options, err error) {
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.StringSliceVar(&o.on, "on", nil, "the `systems` to compare, with commas between")
	flags.Float64Var((*float64)(&o.size), "size", 1, "multiply the amount of work by this `factor`")
	flags.IntVar(&o.repeat, "repeat", 1, "take the median of this many `rounds`; the systems take turns in each")
	flags.StringVar(&o.dir, "dir", "", "work in a new folder of this `directory`, which a cluster's machines must share\n(default: this one, or /var/tmp with a throwaway pool)")
	flags.DurationVar(&o.patience, "patience", 15*time.Minute, "give up on a run after this long")
	flags.StringVar(&o.save, "save", "", "also write the results to this `file`, as JSON for ./bench/chart")
	flags.StringVar(&o.python, "python", "python3", "the `program` that has the package htcondor2")
	flags.Usage = func() { fmt.Printf(usage, describeEvents(), flags.FlagUsages()) }
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if !(o.size > 0 && o.size <= 1000) || o.repeat < 1 || o.patience <= 0 {
		return o, errors.New("--size must be above 0 and at most 1000, --repeat at least 1, and --patience above 0")
	}
	if flags.Changed("on") && len(o.on) == 0 {
		return o, errors.New("--on names no system")
	}
	if _, err := os.Stat(filepath.Dir(o.save)); err != nil {
		return o, fmt.Errorf("--save: %w", err)
	}
	// Not /tmp, where HTCondor refuses to run a workflow, and where a sync often costs nothing.
	if o.dir == "" && o.startsPools() {
		o.dir = "/var/tmp"
	}
	o.events, err = chooseEvents(flags.Args())
	return o, err
}

func run(ctx context.Context, o options, stdout io.Writer) (err error) {
	if o.dir, err = makeWorkspace(o.dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	report := &results.Report{Machine: describeMachine(), Size: float64(o.size), Systems: map[string]string{}}
	progress("On %s", report.Machine)
	systems, err := findSystems(ctx, o, report)
	if err != nil {
		return err
	}
	race(ctx, o, systems, report)
	if o.save != "" {
		err = report.Save(o.save)
	}
	switch err = errors.Join(err, report.Print(stdout)); {
	case err == nil && ctx.Err() != nil:
		return errors.New("interrupted")
	case err == nil && len(report.Failed) > 0:
		return errors.New("not every run succeeded")
	}
	return err
}

// makeWorkspace returns a new directory by the name that jobs' ads will have for it. Pools of other users can enter it.
func makeWorkspace(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", err
	}
	syscall.Umask(0o022)
	dir, err := os.MkdirTemp(parent, "bench")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

func describeMachine() string {
	model := runtime.GOARCH
	if all, _ := cpu.Info(); len(all) > 0 && all[0].ModelName != "" {
		model = all[0].ModelName
	}
	return fmt.Sprintf("%d cores of %s", runtime.NumCPU(), model)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
