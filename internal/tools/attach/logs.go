package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/transfer/tail"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A stream is one of a job's two, by each of its names.
type stream struct{ sandbox, attribute, command, example string }

var (
	standardOutput = stream{transfer.StdoutName, "Out", "output", "job.$(Cluster).$(Process).out"}
	standardError  = stream{transfer.StderrName, "Err", "error", "job.$(Cluster).$(Process).err"}
)

// Logs returns "kuntur logs".
func Logs(call *cli.Call) *cobra.Command {
	var follow, stderr bool
	var lines int64
	command := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a job's output, whether it is running or has finished",
		Long: "Print a job's standard output: from its machine while it runs, and afterwards from the file that it names.\n" +
			"A cluster stands for its first job.",
		Example: "  kuntur logs 12.3\n  kuntur logs -f --stderr --tail 20 12",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one job, as in `kuntur logs 12.0`")
			}
			id, err := oneJob(args[0])
			if err != nil {
				return err
			}
			l := &logs{id: id, stream: standardOutput}
			if stderr {
				l.stream = standardError
			}
			file := &wire.TailedFile{Name: l.sandbox}
			if command.Flags().Changed("tail") {
				if file.LastLines = &lines; lines < 0 {
					return fmt.Errorf("--tail takes a number of lines, not %d", lines)
				}
			}
			l.reader = reader{call: call, visit: &wire.Visit{Job: id.Key(), Wait: follow, Tail: &wire.Tail{Follow: follow, Files: []*wire.TailedFile{file}}}}
			if l.pool, err = open(pool.Target{}); err != nil {
				return err
			}
			defer l.pool.Close()
			return l.run(command.Context())
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "wait for the job to start, and print what it writes until it ends or is held")
	command.Flags().BoolVar(&stderr, "stderr", false, "print its standard error instead")
	command.Flags().Int64VarP(&lines, "tail", "n", 0, "begin `N` lines before the end")
	return command
}

type logs struct {
	reader
	stream
	id    job.ID
	pool  *pool.Pool
	whole bool // all of the last run that was reached has been printed
}

func (l *logs) say(format string, values ...any) {
	fmt.Fprintf(l.call.Stderr, "%s: job %v %s\n", l.call.Name, l.id, fmt.Sprintf(format, values...))
}

// run looks at the job, and reads from wherever its output is, until nothing more can come.
func (l *logs) run(ctx context.Context) error {
	for follow := l.visit.Tail.Follow; ; {
		ad, inHistory, err := l.await(ctx)
		if err != nil {
			return err
		}
		if ad == nil {
			l.say("has not run, and is not in the queue yet; see `kuntur why %v`", l.id)
			return nil
		}
		has, place := job.Of(ad), why.StreamOf(ad, l.attribute, inHistory)
		if place.Fate == why.Discarded {
			return fmt.Errorf("job %v keeps no standard %s, since its submit file has no `%[2]s` line; add one such as `%[2]s = %s`", l.id, l.command, l.example)
		}
		status := job.Status(has.Int("JobStatus"))
		if status == job.Held || status.Ended() || status == job.Idle && !follow {
			return l.finish(has, place)
		}
		if status == job.Idle {
			l.say("is idle; waiting for it to start")
		}
		whole, err := l.read(ctx, l.pool)
		switch {
		case errors.As(err, new(pool.NoRun)):
			continue
		case err != nil || whole && !follow:
			return err
		}
		l.whole, l.visit.AfterAttempt = whole, l.attempt
	}
}

// await returns the job's ad. One that its factory has yet to make has none, unless it is followed until it has.
func (l *logs) await(ctx context.Context) (ad *classad.Ad, inHistory bool, _ error) {
	const pause = 500 * time.Millisecond
	for said := false; ; said = true {
		lots, _, err := l.pool.Explain(ctx, l.id, true)
		switch {
		case err != nil:
			return nil, false, err
		case len(lots) == 0:
			return nil, false, fmt.Errorf("job %v is neither in the queue nor in the history", l.id)
		case !lots[0].Standing.GetLatent():
			ad, err = job.Packed(lots[0].Job).Unpack(nil)
			return ad, lots[0].Standing.GetInHistory(), err
		case !l.visit.Tail.Follow:
			return nil, false, nil
		case job.Of(job.Packed(lots[0].Job)).Int("JobMaterializePaused") != 0:
			return nil, false, fmt.Errorf("job %v is not in the queue yet, and its cluster is held", l.id)
		case !said:
			l.say("is not in the queue yet; waiting for its turn")
		}
		if !flow.Pause(ctx, pause) {
			return nil, false, ctx.Err()
		}
	}
}

// finish prints what is left of the output of a job that is not running.
func (l *logs) finish(has job.Attributes, place why.Stream) error {
	status, attempt := job.Status(has.Int("JobStatus")), int32(has.Int("JobRunCount"))
	switch {
	case attempt == 0:
		l.say("has not run")
	case attempt != l.attempt || !l.whole:
		if err := l.printFile(has, place, attempt); err != nil {
			return err
		}
	}
	if status == job.Held {
		l.say("is held: %s", has.Text("HoldReason"))
	}
	if status == job.Held && l.visit.Tail.Follow {
		return cli.Exit(1)
	}
	return nil
}

func (l *logs) printFile(has job.Attributes, place why.Stream, attempt int32) error {
	if place.Fate == why.AtURL || place.Fate == why.Unfetched {
		return fmt.Errorf("the standard %s of job %v %v", l.command, l.id, place)
	}
	file, err := osfile.Follow(place.Path)
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	// A run that was stopped has sent nothing back, and the file may be an earlier job's.
	const clockError = 2
	stopped := !has.HadCompleted()
	if stopped && (errors.Is(err, fs.ErrNotExist) || err == nil && info.ModTime().Unix() < has.Int("JobCurrentStartDate")-clockError) {
		l.say("was stopped before its output came back; stream_%s = true would have kept it", l.command)
		return nil
	}
	if err != nil && place.Fate == why.InSpool {
		return fmt.Errorf("the standard %s of job %v %v: %w", l.command, l.id, place, err)
	}
	if err != nil {
		return fmt.Errorf("cannot read the output of job %v: %w", l.id, err)
	}
	l.reach(attempt)
	start, err := tail.Start(file, info.Size(), l.visit.Tail.Files[0])
	if err == nil {
		_, err = io.Copy(l.call.Stdout, io.NewSectionReader(file, start, max(info.Size()-start, 0)))
	}
	return err
}
