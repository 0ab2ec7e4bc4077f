package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/pool"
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

// ErrHeld ends the following of a job that is held, once the reason has been said.
var ErrHeld = errors.New("the job is held")

// Absent says why there is no output to be had.
type Absent string

func (a Absent) Error() string { return string(a) }

// Logs reads one of a job's standard streams: from its machine while it runs, and afterwards from the file that it names.
type Logs struct {
	Reader
	// Open opens that file.
	Open func(has job.Attributes, path string) (*os.File, error)

	stream
	id    job.ID
	whole bool // all of the last run that was reached has been read
}

// NewLogs gives a reader its visit. The file says where to begin.
func NewLogs(reader Reader, id job.ID, file *wire.TailedFile, stderr, follow bool) *Logs {
	l := &Logs{Reader: reader, stream: standardOutput, id: id}
	if stderr {
		l.stream = standardError
	}
	file.Name, l.Open = l.sandbox, func(_ job.Attributes, path string) (*os.File, error) { return osfile.Follow(path) }
	l.Visit = &wire.Visit{Job: id.Key(), Wait: follow, Tail: &wire.Tail{Follow: follow, Files: []*wire.TailedFile{file}}}
	return l
}

func (l *Logs) say(format string, values ...any) {
	l.Say(fmt.Sprintf("job %v %s", l.id, fmt.Sprintf(format, values...)))
}

// Run looks at the job, and reads from wherever its output is, until nothing more can come.
func (l *Logs) Run(ctx context.Context, p *pool.Pool) error {
	for follow := l.Visit.Tail.Follow; ; {
		ad, inHistory, err := l.await(ctx, p)
		if err != nil {
			return err
		}
		if ad == nil {
			l.say("has not run, and is not in the queue yet; see `kuntur why %v`", l.id)
			return nil
		}
		has, place := job.Of(ad), why.StreamOf(ad, l.attribute, inHistory)
		if place.Fate == why.Discarded {
			return Absent(fmt.Sprintf("job %v keeps no standard %s, since its submit file has no `%[2]s` line; add one such as `%[2]s = %s`", l.id, l.command, l.example))
		}
		status := job.Status(has.Int("JobStatus"))
		if status == job.Held || status.Ended() || status == job.Idle && !follow {
			return l.finish(has, place)
		}
		if status == job.Idle {
			l.say("is idle; waiting for it to start")
		}
		whole, err := l.Read(ctx, p)
		switch {
		case errors.As(err, new(pool.NoRun)):
			continue
		case err != nil || whole && !follow:
			return err
		}
		l.whole, l.Visit.AfterAttempt = whole, l.attempt
	}
}

// await returns the job's ad. One that its factory has yet to make has none, unless it is followed until it has.
func (l *Logs) await(ctx context.Context, p *pool.Pool) (ad *classad.Ad, inHistory bool, _ error) {
	const pause = 500 * time.Millisecond
	for said := false; ; said = true {
		lots, _, err := p.Explain(ctx, l.id, true)
		switch {
		case err != nil:
			return nil, false, err
		case len(lots) == 0:
			return nil, false, fmt.Errorf("job %v is neither in the queue nor in the history", l.id)
		case !lots[0].Standing.GetLatent():
			ad, err = job.Packed(lots[0].Job).Unpack(nil)
			return ad, lots[0].Standing.GetInHistory(), err
		case !l.Visit.Tail.Follow:
			return nil, false, nil
		case job.Of(job.Packed(lots[0].Job)).Int("JobMaterializePaused") != 0:
			return nil, false, Absent(fmt.Sprintf("job %v is not in the queue yet, and its cluster is held", l.id))
		case !said:
			l.say("is not in the queue yet; waiting for its turn")
		}
		if !flow.Pause(ctx, pause) {
			return nil, false, ctx.Err()
		}
	}
}

// finish reads what is left of the output of a job that is not running.
func (l *Logs) finish(has job.Attributes, place why.Stream) error {
	status, attempt := job.Status(has.Int("JobStatus")), int32(has.Int("JobRunCount"))
	switch {
	case attempt == 0:
		l.say("has not run")
	case attempt != l.attempt || !l.whole:
		if err := l.readFile(has, place, attempt); err != nil {
			return err
		}
	}
	if status == job.Held {
		l.say("is held: %s", has.Text("HoldReason"))
	}
	if status == job.Held && l.Visit.Tail.Follow {
		return ErrHeld
	}
	return nil
}

func (l *Logs) readFile(has job.Attributes, place why.Stream, attempt int32) error {
	if place.Fate == why.AtURL || place.Fate == why.Unfetched {
		return Absent(fmt.Sprintf("the standard %s of job %v %v", l.command, l.id, place))
	}
	file, err := l.Open(has, place.Path)
	var info fs.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	if errors.Is(err, fs.ErrNotExist) && place.Printed() && has.HadCompleted() {
		return Absent(fmt.Sprintf("the standard %s of job %v was printed by `kuntur run`, and not kept; to keep it next time, add a flag such as --std%s 'logs/{#}.%[3]s'",
			l.command, l.id, strings.ToLower(l.attribute)))
	}
	// A run that was stopped has sent nothing back, and the file may be an earlier job's.
	const clockError = 2
	stopped := !has.HadCompleted()
	if stopped && (errors.Is(err, fs.ErrNotExist) || err == nil && info.ModTime().Unix() < has.Int("JobCurrentStartDate")-clockError) {
		l.say("was stopped before its output came back; stream_%s = true would have kept it", l.command)
		return nil
	}
	if err != nil && place.Fate == why.InSpool {
		return Absent(fmt.Sprintf("the standard %s of job %v %v: %v", l.command, l.id, place, err))
	}
	if err != nil {
		return Absent(fmt.Sprintf("cannot read the output of job %v: %v", l.id, err))
	}
	l.reach(attempt)
	start, err := tail.Start(file, info.Size(), l.Visit.Tail.Files[0])
	for buffer := make([]byte, 64<<10); err == nil && start < info.Size(); {
		size, unread := file.ReadAt(buffer[:min(int64(len(buffer)), info.Size()-start)], start)
		err, start = cmp.Or(l.Write(start, buffer[:size]), unread), start+int64(size)
	}
	if errors.Is(err, io.EOF) { // it has been cut meanwhile
		return nil
	}
	return err
}
