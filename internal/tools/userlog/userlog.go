// Package userlog is condor_userlog, which accounts for the time that the jobs of some event logs spent on machines.
// runs.go turns events into runs, and print.go adds those up.
package userlog

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// A choice says which runs count.
type choice struct {
	id      *job.ID // nil for all
	evicted bool
}

func (c choice) names(id job.ID) bool {
	return c.id == nil || *c.id == id || *c.id == job.ID{Cluster: id.Cluster, Proc: job.AllProcs}
}

type log struct {
	path string
	choice
}

type options struct {
	logs                   []log
	choice                 choice // for the logs that follow
	totals, raw, hostNames bool
}

func (o *options) syntax() cli.Syntax {
	return cli.Syntax{
		Summary:  "Account for the time that the jobs of event logs spent on machines. -j, -evict and -all apply to the logs after them.",
		Operands: "LOG...",
		Operand:  func(path string) error { o.logs = append(o.logs, log{path, o.choice}); return nil },
		Flags: []cli.Flag{
			{Name: "t|otal", Help: "print only the totals by host and by job", Set: cli.On(&o.totals)},
			{Name: "r|aw", Help: "print only a line for each run", Set: cli.On(&o.raw)},
			{Name: "j", Args: "CLUSTER[.PROC]", Help: "count only these jobs", Set: func(use cli.Use) error {
				id, err := job.ParseID(use.Args[0])
				o.choice.id = &id
				return err
			}},
			{Name: "e|vict", Help: "count only runs that ended in eviction", Set: cli.On(&o.choice.evicted)},
			{Name: "a|ll", Help: "count every run again", Set: func(cli.Use) error { o.choice = choice{}; return nil }},
			{Name: "ho|stname", Help: "print hosts by name", Set: cli.On(&o.hostNames)},
			query.DebugFlag(),
		},
	}
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	var o options
	if err := o.syntax().Parse(call); err != nil {
		return err
	}
	switch {
	case o.logs == nil:
		return fmt.Errorf("name a job event log; see %s -help", call.Name)
	case o.raw && o.totals:
		return errors.New("give only one of -raw and -total")
	case o.logs[len(o.logs)-1].choice != o.choice: // flags at the end can only mean all the logs
		for i := range o.logs {
			o.logs[i].choice = o.choice
		}
	}
	hosts := &hosts{byName: o.hostNames, known: map[string]string{}}
	var runs []run
	var failures []error
	found := map[job.ID]bool{}
	for _, l := range o.logs {
		t := tracker{choice: l.choice, started: map[job.ID]run{}, host: func(address string) string { return hosts.label(ctx, address) }}
		failures = append(failures, read(l.path, call.Stderr, t.see))
		runs = append(runs, t.runs...)
		if l.id != nil {
			found[*l.id] = found[*l.id] || t.found
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for _, l := range o.logs {
		if l.id != nil && !found[*l.id] {
			failures = append(failures, fmt.Errorf("there is no job %v in %s", *l.id, l.path))
		}
	}
	out := bufio.NewWriter(call.Stdout)
	if !o.totals {
		printRuns(out, runs, !o.raw)
	}
	if !o.raw {
		printTotals(out, runs)
	}
	return cmp.Or(out.Flush(), errors.Join(failures...))
}

func read(path string, warnings io.Writer, see func(eventlog.Raw)) error {
	file, err := osfile.Follow(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	text := io.MultiReader(source.NewReader(file), strings.NewReader("\n")) // an editor may have dropped the last one
	count := 0
	skipped, err := query.ReadEvents(path, text, func(raw eventlog.Raw) {
		count++
		see(raw)
	})
	switch {
	case err != nil:
		return err
	case count == 0 && (skipped != nil || info.Size() > 0):
		return fmt.Errorf("%s is not a job event log: it has no whole event", path)
	case skipped != nil:
		fmt.Fprintln(warnings, skipped)
	}
	return nil
}
