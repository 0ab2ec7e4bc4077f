// Package wait is condor_wait, which follows a job event log until the jobs in it have ended.
// It needs no pool and reads no configuration.
package wait

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

type options struct {
	path      string
	only      []int // the leading parts of the ids to watch: cluster, proc, subproc
	seconds   int   // negative for no limit
	enough    int   // 0 for all
	status    bool
	allEvents bool
	echo      *eventlog.Format
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	return cli.Syntax{
		Summary:  "Wait until the jobs in a job event log have completed or been removed.",
		Operands: "LOG [CLUSTER[.PROC]]",
		Operand:  o.operand,
		Flags: []cli.Flag{
			{Name: "w|ait", Args: "SECONDS", Help: "give up after this long", Set: query.Count(&o.seconds, 0)},
			{Name: "n|um", Args: "N", Help: "return once this many jobs have ended", Set: query.Count(&o.enough, 1)},
			{Name: "s|tatus", Help: "print a line when a job is submitted, starts or ends", Set: cli.On(&o.status)},
			{Name: "e|cho", Options: "ISO_DATE,UTC,SUB_SECOND,JSON,XML", Help: "print the events", Set: func(use cli.Use) error {
				format, err := eventlog.ParseFormat("LEGACY," + use.Options)
				o.echo = &format
				return err
			}},
			{Name: "a|llevents", Help: "go on after the last job has ended", Set: cli.On(&o.allEvents)},
			query.DebugFlag(), query.VersionFlag(call),
		},
	}
}

func (o *options) operand(word string) error {
	switch {
	case o.path == "":
		o.path = word
		return nil
	case o.only != nil:
		return fmt.Errorf("unexpected argument %q; give one log, and at most one job or cluster", word)
	}
	for _, part := range strings.SplitN(word, ".", 3) {
		n, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a job id such as 12.3, or a cluster such as 12", word)
		}
		o.only = append(o.only, int(n))
	}
	return nil
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o := options{seconds: -1}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	switch {
	case o.path == "":
		return fmt.Errorf("name the job event log to watch; see %s -help", call.Name)
	case o.allEvents && o.enough > 0:
		return errors.New("-allevents and -num cannot be used together")
	case o.seconds >= 0:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(o.seconds, math.MaxInt32))*time.Second)
		defer cancel()
	}
	log, err := follow(o.path)
	if err != nil {
		return err
	}
	defer log.close()
	w := waiter{options: o, call: call, log: log, out: bufio.NewWriter(call.Stdout), jobs: tally{states: map[int64]state{}}}
	err = w.wait(ctx)
	return cmp.Or(w.out.Flush(), err)
}

type waiter struct {
	options
	call *cli.Call
	log  *follower
	out  *bufio.Writer
	jobs tally

	sawEvent, sawGarbage bool
}

func (w *waiter) wait(ctx context.Context) error {
	for {
		if err := w.catchUp(); err != nil {
			return err
		}
		switch {
		case w.sawGarbage && !w.sawEvent:
			return errNoLog(w.path)
		case w.hasEnough():
			fmt.Fprintf(w.out, "Specifed number of jobs (%d) done.\n", w.enough) // HTCondor's spelling
			return nil
		case w.enough == 0 && !w.allEvents && w.jobs.allDone(len(w.only) > 1):
			if len(w.jobs.states) == 0 {
				fmt.Fprintf(w.call.Stderr, "%s: warning: %s mentions no job to wait for\n", w.call.Name, w.path)
			}
			fmt.Fprintln(w.out, "All jobs done.")
			return nil
		case ctx.Err() != nil:
			fmt.Fprintln(w.out, "Time expired.")
			return cli.Exit(1)
		}
		if err := w.out.Flush(); err != nil {
			return err
		}
		w.log.awaitChange(ctx)
	}
}

func (w *waiter) hasEnough() bool { return w.enough > 0 && w.jobs.ended >= w.enough }

// catchUp takes the events that have been written so far.
func (w *waiter) catchUp() error {
	for !w.hasEnough() {
		raw, err := w.log.events.Next()
		switch {
		case err == nil:
			w.sawEvent = true
			if err := w.take(raw); err != nil {
				return err
			}
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, new(*eventlog.GapError)):
			w.jobs.settle()
		default:
			syntax, ok := errors.AsType[*eventlog.SyntaxError](err)
			if !ok {
				return fmt.Errorf("read %s: %w", w.path, err)
			}
			w.sawGarbage = true
			fmt.Fprintf(w.call.Stderr, "%s:%d: warning: skipped text that is not a whole event\n", w.path, syntax.Line)
		}
	}
	return nil
}

func (w *waiter) take(raw eventlog.Raw) error {
	id := [...]int{raw.Cluster, raw.Proc, raw.Subproc}
	if len(w.only) == 0 || w.only[0] == raw.Cluster {
		w.jobs.noteFactory(raw)
	}
	for i, part := range w.only {
		if id[i] != part {
			return nil
		}
	}
	w.jobs.note(raw)
	if w.echo != nil {
		if _, err := w.out.Write(w.echo.AppendRaw(w.out.AvailableBuffer(), raw)); err != nil {
			return err
		}
	}
	if w.status {
		if news := describe(raw); news != "" {
			fmt.Fprintf(w.out, "%d.%d.%d %s\n", raw.Cluster, raw.Proc, raw.Subproc, news)
		}
	}
	return nil
}

func describe(raw eventlog.Raw) string {
	switch raw.Type {
	case eventlog.TypeSubmit:
		return "submitted"
	case eventlog.TypeExecute:
		execute, _ := raw.Event().Body.(eventlog.Execute)
		return "executing on host " + execute.Host
	case eventlog.TypeTerminated:
		return "completed"
	case eventlog.TypeAborted:
		return "aborted"
	}
	return ""
}
