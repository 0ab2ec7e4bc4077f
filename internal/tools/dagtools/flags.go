// Package dagtools is condor_submit_dag, condor_dagman and condor_dag_checker.
package dagtools

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// NewOptions returns those of a DAG that runs in the working directory.
func NewOptions() (*dagman.Options, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	return &dagman.Options{Dir: dir, Knobs: map[string]string{}}, nil
}

func integer(target *int, least int) func(cli.Use) error {
	return func(use cli.Use) error {
		n, err := strconv.ParseInt(use.Args[0], 10, 32)
		if *target = int(n); err != nil || *target < least {
			return fmt.Errorf("%q is not a whole number from %d up", use.Args[0], least)
		}
		return nil
	}
}

func passOver(cli.Use) error { return nil }

// sharedFlags are those of both condor_submit_dag and condor_dagman.
func sharedFlags(call *cli.Call, o *dagman.Options) (flags []cli.Flag) {
	for _, k := range dagman.KnobFlags() {
		name := strings.ToLower(k.Flag)
		flag := cli.Flag{Name: k.Shortest + "|" + name[len(k.Shortest):], Help: k.Help, Set: func(use cli.Use) error {
			if o.Knobs[k.Knob] = k.Value; k.Value != "" {
				return nil
			}
			o.Knobs[k.Knob] = use.Args[0]
			return integer(new(int), 0)(use)
		}}
		if k.Value == "" {
			flag.Args = "N"
		}
		flags = append(flags, flag)
	}
	return append(flags, []cli.Flag{
		{Name: "dores|cuefrom", Args: "N", Help: "resume from this rescue file, and set later ones aside", Set: integer(&o.RescueFrom, 0)},
		{Name: "res|cuefile", Args: "FILE", Help: "resume from this file", Set: cli.Text(&o.RescueFile)},
		{Name: "loa|d_save", Args: "FILE", Help: "resume from a save point", Set: cli.Text(&o.LoadSave)},
		{Name: "dorec|overy", Help: "go on with a run whose DAGMan never ended", Set: cli.On(&o.Recover)},
		{Name: "us|edagdir", Help: "run each DAG file from its own directory", Set: cli.On(&o.UseDagDir)},
		{Name: "con|fig", Args: "FILE", Help: "read this configuration last", Set: cli.Text(&o.Config)},
		{Name: "loc|kfile", Args: "FILE", Help: "use this lock file", Set: cli.Text(&o.Lockfile)},
		{Name: "out|file_dir", Args: "DIR", Help: "write the dagman.out file there", Set: cli.Text(&o.OutfileDir)},
		{Name: "pri|ority", Args: "N", Help: "add this to the priority of every node", Set: integer(&o.Priority, -1<<31)},
		{Name: "batch-i|d", Args: "ID", Help: "set the jobs' JobBatchId", Set: cli.Text(&o.BatchID)},
		{Name: "bat|ch-name", Alias: "batch_name", Args: "NAME", Help: "set the jobs' JobBatchName", Set: cli.Text(&o.BatchName)},
		{Name: "not|ification", Args: "WHEN", Help: "have mail sent about DAGMan's own job", Set: cli.Text(&o.Notification)},
		{Name: "dagm|an", Args: "PROGRAM", Help: "run this in place of condor_dagman", Set: cli.Text(&o.Program)},
		{Name: "up|date_submit", Help: "write the .condor.sub file anew, keeping its throttles", Set: cli.On(&o.UpdateSubmit)},
		{Name: "im|port_env", Help: "give DAGMan and its scripts the whole environment", Set: cli.On(&o.ImportEnv)},
		{Name: "inc|lude_env", Args: "NAME[,...]", Help: "give them these variables", Set: func(use cli.Use) error {
			o.GetEnv = append(o.GetEnv, strings.Split(use.Args[0], ",")...)
			return nil
		}},
		{Name: "insert_e|nv", Args: "NAME=VALUE[;...]", Help: "set these variables for them", Set: func(use cli.Use) error {
			entries, err := dag.SplitEnv(use.Args[0])
			o.SetEnv = append(o.SetEnv, entries...)
			return err
		}},
		{Name: "do_r|ecurse", Help: "write the sub-DAGs' submit files now", Set: cli.On(&o.Recurse)},
		{Name: "no_r|ecurse", Help: "write each when its node starts (the default)", Set: func(cli.Use) error { o.Recurse = false; return nil }},
		{Name: "submitm|ethod", Args: "N", Help: "has no effect: DAGMan always submits by itself", Set: passOver},
		query.Harmless("allowv|ersionmismatch", "no version is compared"), query.Harmless("v|erbose", "errors are always told in full"),
		query.VersionFlag(call),
	}...)
}

var errNoDAG = errors.New("name a DAG file")
