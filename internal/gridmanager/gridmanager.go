// Package gridmanager is condor_gridmanager, which takes one user's grid jobs to their resources and follows them there.
// It has that user's credentials. The schedd starts it, talks to it over its standard input, and ends it by closing that.
//
//	engine    what to do next; it is pure
//	backend   what a type of resource must offer; backends.go picks one
//	batch     the type that is Slurm
//	condor    the type that is another pool
package gridmanager

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/engine"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Main is the life of a gridmanager. It returns the exit status.
func Main() int {
	schedd, err := delegate.Enter(grid.Manager)
	if err == nil {
		err = serve(schedd)
	}
	if delegate.Dismissed(err) {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s is started by the schedd alone: %v\n", grid.Manager, err)
	return 1
}

func serve(schedd io.ReadWriter) error {
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	heard, done, reports := make(chan *wire.GridNews), make(chan *engine.Call, 64), flow.NewMailbox[*wire.GridReport]()
	go func() {
		in := bufio.NewReader(schedd)
		end(flow.Converse(ctx, func() (*wire.GridNews, error) { return delegate.Receive[wire.GridNews](in) },
			func(news *wire.GridNews) error { heard <- news; return nil },
			reports, func(batch []*wire.GridReport) error { return delegate.Send(schedd, batch) }))
	}()

	var settings *wire.GridSettings
	stirred := make(chan grid.Resource)
	decider, backends, alarm := engine.New(), map[grid.Resource]backend.Backend{}, time.NewTimer(time.Hour)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case news := <-heard:
			if news.Settings != nil {
				settings = news.Settings
				clear(backends)
			}
			decider.Hear(time.Now(), news)
		case call := <-done:
			decider.Done(time.Now(), call)
			for len(done) > 0 {
				decider.Done(time.Now(), <-done)
			}
		case resource := <-stirred:
			decider.Stir(time.Now(), resource)
		case <-alarm.C:
		}
		calls, decided, next := decider.Step(time.Now())
		reports.Put(decided...)
		for _, call := range calls {
			if backends[call.Resource] == nil {
				backends[call.Resource] = open(call.Resource, settings, func() { stirred <- call.Resource })
			}
			resource := backends[call.Resource]
			go func() {
				perform(ctx, resource, call)
				done <- call
			}()
		}
		if !next.IsZero() {
			alarm.Reset(time.Until(next))
		}
	}
}

func perform(ctx context.Context, resource backend.Backend, call *engine.Call) {
	if resource == nil {
		call.Err = &backend.Refusal{Reason: "this Kuntur cannot send jobs to " + string(call.Resource)}
		return
	}
	call.Make(ctx, resource)
	if _, refused := errors.AsType[*backend.Refusal](call.Err); refused && call.Verb == engine.Forget {
		fmt.Fprintf(os.Stderr, "something of job %v stays: %v\n", call.Runs[0].Job, call.Err)
	}
}
