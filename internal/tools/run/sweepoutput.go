package run

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// A printer passes on the output of a sweep's jobs, each one's whole.
type printer struct {
	*sweep.Sweep
	call           *cli.Call
	keepOrder, tag bool
	cluster        int
	fail           func(error) // ends the wait

	ended   []*ending // by proc
	printed int       // with keepOrder, how many have been
	broken  bool      // something could not be printed, and so the rest stays in its files
	midLine bool      // the last output did not end its line
}

// listen prints jobs as they end. What it misses is left to [printer.flush].
func (p *printer) listen(ctx context.Context, from *pool.Pool, meter *meter) {
	defer from.Close()
	for event, err := range from.Events(ctx, []job.ID{{Cluster: p.cluster, Proc: job.AllProcs}}) {
		if err != nil {
			return
		}
		switch body := event.Body.(type) {
		case eventlog.Terminated:
			meter.aside(func() bool { p.end(event.Proc, exited(body.BySignal, body.Code)); return p.midLine })
		case eventlog.Aborted:
			meter.aside(func() bool { p.end(event.Proc, &ending{State: "removed", Reason: body.Reason}); return p.midLine })
		}
	}
}

// flush prints the jobs that are left once none can run.
func (p *printer) flush(result outcome) {
	endings := map[int]*ending{}
	for _, ad := range result.failed {
		endings[idOf(ad).Proc] = endingOf(job.Of(ad))
	}
	// Those that never started are the last.
	for n := range len(p.ended) - result.unstarted - result.dropped {
		if endings[n] != nil {
			p.end(n, endings[n])
		} else {
			p.end(n, exited(false, result.successCode))
		}
	}
}

func (p *printer) end(n int, how *ending) {
	if p.midLine = false; p.ended[n] != nil {
		return
	}
	if p.ended[n] = how; !p.keepOrder {
		p.print(n)
	}
	for ; p.keepOrder && p.printed < len(p.ended) && p.ended[p.printed] != nil; p.printed++ {
		p.print(p.printed)
	}
}

// print passes on a job's streams, and then deletes them, unless it has failed.
func (p *printer) print(n int) {
	if p.broken {
		return
	}
	files := filepath.Join(p.StreamDir, strconv.Itoa(n))
	stdout, stderr, tag := p.call.Stdout, p.call.Stderr, ""
	var out, complaints strings.Builder
	if p.call.JSON {
		stdout, stderr = &out, &complaints
	} else if p.tag && p.Items.Lists() > 0 {
		tag = strings.Join(p.Items.At(n), " ") + "\t"
	}
	err := errors.Join(p.pass(stdout, files+".out", tag), p.pass(stderr, files+".err", tag))
	if err == nil && p.call.JSON {
		err = p.call.Print(sweptJob{p.describe(n, p.ended[n]), out.String(), complaints.String()})
	}
	if p.broken = err != nil; p.broken {
		p.fail(err)
		return
	}
	success, _ := p.Given("success_exit_code")
	if code := p.ended[n].ExitCode; code != nil && strconv.Itoa(*code) == cmp.Or(success, "0") {
		_, _ = os.Remove(files+".out"), os.Remove(files+".err") // either may never have been made
	}
}

func (p *printer) describe(n int, how *ending) jobResult {
	return jobResult{Job: job.ID{Cluster: p.cluster, Proc: n}.String(), Items: p.Items.At(n), ending: how}
}

// pass prints one stream of a job.
func (p *printer) pass(to io.Writer, path, tag string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) { // the job never ran, or the stream has a file of its own
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	terminal := progress.Terminal(to) != nil
	if terminal { // a file's name must not drive it
		tag = why.Printable(tag)
	}
	from, out := bufio.NewReader(file), bufio.NewWriterSize(to, 64<<10)
	for starts := true; ; {
		piece, err := from.ReadSlice('\n')
		if len(piece) > 0 {
			if starts {
				_, _ = out.WriteString(tag) // Flush reports it
			}
			if _, err := out.Write(piece); err != nil {
				return err
			}
			starts = piece[len(piece)-1] == '\n'
		}
		if err == nil || errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		if tag != "" && !starts { // or the next tag would not start a line
			starts = out.WriteByte('\n') == nil
		}
		p.midLine = !starts && terminal
		return out.Flush()
	}
}
