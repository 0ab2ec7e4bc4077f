package schedd

import (
	"context"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A pagedStream is that of a tool that reads only when it is told to.
type pagedStream struct {
	grpc.ServerStream
	ctx   context.Context
	reads chan struct{}
}

func (s pagedStream) Context() context.Context { return s.ctx }

func (s pagedStream) SendMsg(any) error {
	<-s.reads
	return nil
}

func onePlace() counter {
	c := newReception(nil).queries
	c.SetLimit(1)
	return c
}

func TestAFullCounterTurnsAwayOnlyWhoeverFillsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := onePlace()
		leave, err := c.queueUp(t.Context(), "alice")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.queueUp(t.Context(), "alice"); !wire.Busy(err) {
			t.Errorf("her second call got %v", err)
		}
		leaveToo, err := c.queueUp(t.Context(), "bob")
		if err != nil {
			t.Fatalf("another user's first call got %v", err)
		}
		leaveToo()
		go leave()
		if _, err := c.queueUp(t.Context(), "alice"); err != nil {
			t.Errorf("once there was room, she got %v", err)
		}
	})
}

func TestACallStepsAsideWhileItsToolDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, stream, ended := onePlace(), pagedStream{ctx: t.Context(), reads: make(chan struct{})}, make(chan error, 1)
		go func() {
			ended <- c.serve("alice", stream, func(served grpc.ServerStream) error { return served.SendMsg(nil) })
		}()
		synctest.Wait()
		leave, err := c.Enter(t.Context(), "alice")
		if err != nil {
			t.Fatal(err)
		}
		close(stream.reads)
		if synctest.Wait(); len(ended) > 0 {
			t.Error("it went on without a place")
		}
		leave()
		if err := <-ended; err != nil {
			t.Errorf("it ended with %v", err)
		}
		if _, err := c.queueUp(t.Context(), "alice"); err != nil {
			t.Errorf("it has kept its place: %v", err)
		}
	})
}
