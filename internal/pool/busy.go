package pool

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The bounds of the pause after a schedd has said that it is busy.
const (
	firstBackOff   = 100 * time.Millisecond
	longestBackOff = 10 * time.Second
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

// A backOff spaces out the tries of one call to a busy schedd. They go on for as long as it answers.
type backOff struct {
	longest time.Duration // of the last pause
	told    string
}

// wait pauses after a refusal. An error says why there is to be no further try.
func (b *backOff) wait(ctx context.Context, refusal error) error {
	if tell, ok := ctx.Value(noticeKey{}).(func(string)); ok {
		if why := status.Convert(refusal).Message(); why != b.told {
			b.told = why
			tell(why + "; waiting to try again")
		}
	}
	b.longest = min(max(2*b.longest, firstBackOff), longestBackOff)
	var givenUp <-chan struct{}
	if patience, ok := ctx.Value(patienceKey{}).(context.Context); ok && wire.Full(refusal) {
		givenUp = patience.Done()
	}
	select {
	case <-time.After(b.longest - rand.N(b.longest/2)): // at random, or those turned away together would come back together
		return nil
	case <-givenUp:
		return errors.New(status.Convert(refusal).Message())
	case <-ctx.Done():
		return ctx.Err()
	}
}
