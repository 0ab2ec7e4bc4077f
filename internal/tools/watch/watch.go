// Package watch is "kuntur watch" and condor_watch_q: the progress of batches, as it changes.
//
//	command.go, watchq.go  the two sets of flags
//	queue.go               rows from the schedd's counts; selection.go, which; causes.go, why jobs are stuck
//	logs.go                rows from event logs; ledger.go, how
//	row.go                 what they are; ending.go, when they end the watch
//	layout.go              a picture of them; screen.go, the terminal that shows it
//	report.go              what is printed elsewhere
package watch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
)

// A watcher shows the scenes of a source until one of them ends it, or the user does.
type watcher struct {
	call  *cli.Call
	style style
	// report prints each scene, unless it is nil: then the picture is redrawn.
	report func(scene) error
	ends   func(scene) *ending
	// nothing, if set, is said in place of a first scene that has no rows, and ends the watch.
	nothing     func()
	quits       func(keys []byte) bool
	hint        string
	interrupted int // the exit status after Ctrl-C
	left        int // and after a key that quits

	terminal *os.File // nil if standard output is not one, or not this command's to take
	screen   *screen  // nil until there is something to draw
	typed    <-chan []byte
	latest   scene
}

func newWatcher(call *cli.Call) *watcher {
	w := &watcher{call: call}
	if terminal := progress.Terminal(call.Stdout); terminal != nil && canTakeOver(terminal) {
		w.terminal = terminal
	}
	w.style = style{table: true, rowBars: true, summary: true, updatedAt: true, heading: "BATCH", color: w.terminal != nil && os.Getenv("NO_COLOR") == ""}
	return w
}

// canvas is the terminal as it is now. Its last column stays empty, since terminals differ in what they do there.
func (w *watcher) canvas() canvas {
	var width, height int
	if w.terminal != nil {
		width, height, _ = term.GetSize(int(w.terminal.Fd())) // zero is how a terminal says that it has no size
		width = cmp.Or(width, 80)
	}
	return canvas{width: max(cmp.Or(width, 120)-1, 1), height: cmp.Or(height, 24), now: time.Now()}
}

// print writes a whole picture, to stay.
func (w *watcher) print(s scene) (err error) {
	on := w.canvas()
	if w.screen == nil || w.terminal == nil {
		on.height = math.MaxInt32
	} else {
		on.height = max(on.height-1, 1) // for the prompt
	}
	var text bytes.Buffer
	for _, line := range w.style.draw(s, on) {
		fmt.Fprintln(&text, line)
	}
	_, err = text.WriteTo(w.call.Stdout)
	return err
}

func (w *watcher) run(ctx context.Context, from source) error {
	end, err := w.follow(ctx, from)
	if w.screen != nil {
		w.screen.leave()
		err = cmp.Or(err, w.print(w.latest))
	}
	if err != nil {
		return err
	}
	if end.words != "" {
		fmt.Fprintln(w.call.Stdout, end.words)
	}
	return cli.Exit(end.status)
}

func (w *watcher) follow(ctx context.Context, from source) (*ending, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended, resized, resumed := make(chan os.Signal, 1), make(chan os.Signal, 1), make(chan os.Signal, 1)
	if w.report == nil { // otherwise there is nothing to put right, and a reader that is stuck must not keep signals away
		signal.Notify(ended, syscall.SIGTERM, syscall.SIGHUP)
	}
	signal.Notify(ended, os.Interrupt)
	defer signal.Stop(ended)
	process.NotifyResize(resized)
	notifyResume(resumed)
	// A slow reader holds back the source, which then skips to the present.
	scenes, failed := make(chan scene), make(chan error, 1)
	go func() {
		failed <- from(ctx, func(s scene) {
			select {
			case scenes <- s:
			case <-ctx.Done():
			}
		})
	}()
	var tick <-chan time.Time
	for {
		select {
		case s := <-scenes:
			if end, err := w.take(s); end != nil || err != nil {
				return end, err
			}
		case err := <-failed:
			return &ending{}, err
		case how := <-ended:
			if how == os.Interrupt {
				return &ending{status: w.interrupted}, nil
			}
			return &ending{status: 128 + int(how.(syscall.Signal))}, nil
		case keys := <-w.typed:
			switch {
			case bytes.ContainsAny(keys, string([]byte{ctrlC, ctrlBackslash})):
				return &ending{status: w.interrupted}, nil
			case bytes.IndexByte(keys, ctrlZ) >= 0:
				w.screen.leave()
				suspend(resumed)
				w.screen.enter()
			case w.quits(keys):
				return &ending{status: w.left}, nil
			}
		case <-resumed:
			if w.screen != nil {
				w.screen.enter()
			}
		case <-resized:
			if w.screen != nil {
				w.screen.shown = "" // the terminal may have moved it
			}
		case <-tick:
		}
		if w.screen != nil {
			on := w.canvas()
			on.hint, tick = w.hint, time.After(time.Second) // for the time left, and for consoles that tell nobody of a new size
			if err := w.screen.show(w.style.draw(w.latest, on)); err != nil {
				return nil, err
			}
		}
	}
}

func (w *watcher) take(s scene) (end *ending, err error) {
	if w.latest.At.IsZero() && len(s.Rows) == 0 && w.nothing != nil {
		w.nothing()
		return &ending{}, w.printJSON(s)
	}
	w.latest, end = s, w.ends(s)
	switch {
	case w.report != nil:
		err = w.report(s)
	case w.screen == nil && end != nil:
		err = w.print(s)
	case w.screen == nil:
		w.screen = &screen{out: w.call.Stdout}
		if w.terminal != nil {
			w.screen.keyboard = keyboardOf(w.call.Stdin, w.terminal)
		}
		w.screen.enter()
		w.typed = w.screen.keys()
	}
	return end, err
}
