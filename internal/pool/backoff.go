package pool

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The first pause when a daemon is away, and the bounds of that after a schedd has said that it is busy.
const (
	firstAway   = 2 * time.Millisecond
	firstBusy   = 100 * time.Millisecond
	longestBusy = 10 * time.Second
)

type (
	noticeKey   struct{}
	patienceKey struct{}
)

// OnBusy returns a context whose calls pass on why the schedd keeps them waiting, once for each reason.
func OnBusy(ctx context.Context, tell func(notice string)) context.Context {
	return context.WithValue(ctx, noticeKey{}, tell)
}

// WaitForRoomWhile returns a context whose submits wait on a full queue only for as long as patience lasts. Unlike
// the end of their own context, that never leaves it in doubt whether the jobs were queued.
func WaitForRoomWhile(ctx, patience context.Context) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// A backOff spaces out the tries of one call.
type backOff struct {
	longestAway time.Duration // the bound of the pause when the daemon is away

	away, busy time.Duration // the last pause of each kind
	told       string
}

// wait pauses after a try has failed. An error says why there is to be no other.
func (b *backOff) wait(ctx context.Context, cause error) error {
	if wire.Busy(cause) {
		return b.waitForRoom(ctx, cause)
	}
	b.away = min(max(b.away*3/2, firstAway), b.longestAway)
	if !flow.Pause(ctx, b.away) {
		return ctx.Err()
	}
	return nil
}

func (b *backOff) waitForRoom(ctx context.Context, refusal error) error {
	if tell, ok := ctx.Value(noticeKey{}).(func(string)); ok {
		if why := status.Convert(refusal).Message(); why != b.told {
			b.told = why
			tell(why + "; waiting to try again")
		}
	}
	b.busy = min(max(2*b.busy, firstBusy), longestBusy)
	var givenUp <-chan struct{}
	if patience, ok := ctx.Value(patienceKey{}).(context.Context); ok && wire.Full(refusal) {
		givenUp = patience.Done()
	}
	select {
	case <-time.After(b.busy - rand.N(b.busy/2)): // at random, or those turned away together would come back together
		return nil
	case <-givenUp:
		return errors.New(status.Convert(refusal).Message())
	case <-ctx.Done():
		return ctx.Err()
	}
}
