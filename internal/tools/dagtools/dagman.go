package dagtools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// DAGMan is condor_dagman.
func DAGMan(ctx context.Context, call *cli.Call) error {
	removed := make(chan os.Signal, 1)
	process.Notify(removed, "SIGUSR1")
	ctx, release := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGQUIT, os.Interrupt)
	defer release()
	process.SetName(layout.DAGMan)
	o, err := NewOptions()
	if err != nil {
		return err
	}
	syntax := cli.Syntax{
		Summary: "Run a workflow. condor_submit_dag queues this as a job.", AnyCase: true,
		Flags: slices.Concat([]cli.Flag{
			{Name: "dag", Args: "FILE", Help: "a DAG file to run", Set: func(use cli.Use) error { o.Files = append(o.Files, use.Args[0]); return nil }},
			{Name: "f", Help: "stay in the foreground, as it always does", Set: passOver},
			{Name: "l", Args: "DIR", Help: "has no effect: its files are beside the DAG's", Set: passOver},
			{Name: "p", Args: "PORT", Help: "has no effect: it opens no port", Set: passOver},
			{Name: "csd|version", Args: "VERSION", Help: "has no effect: no version is compared", Set: passOver},
			{Name: "dump|rescue", Help: "has no effect: a rescue file is written only when the DAG fails", Set: passOver},
			{Name: "fo|rce", Help: "submit sub-DAGs with -force", Set: cli.On(&o.Force)},
			{Name: "depth", Args: "N", Help: "how many DAGs this one is within", Set: integer(&o.Depth, 0)},
		}, sharedFlags(call, o)),
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if len(o.Files) == 0 {
		return errNoDAG
	}
	self, err := ownJob()
	if err != nil {
		return err
	}
	self.Removed = removed
	exit, err := dagman.Run(ctx, *o, self)
	if errors.Is(err, dagman.ErrInterrupted) {
		process.Kill(os.Getpid()) // an exit status would be taken for the DAG's
	} else if err != nil {
		fmt.Fprintf(call.Stderr, "%s: %v\n", call.Name, err)
	}
	return cli.Exit(exit)
}

func ownJob() (self dagman.Self, _ error) {
	path := os.Getenv("_CONDOR_JOB_AD")
	if os.Getenv("CONDOR_ID") == "" || path == "" {
		return self, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return self, err
	}
	defer file.Close()
	for ad, err := range classad.Read(file, classad.Old) {
		return dagman.Self{ID: job.Of(ad).ID(), Ad: ad}, err
	}
	return self, fmt.Errorf("%s is empty", path)
}
