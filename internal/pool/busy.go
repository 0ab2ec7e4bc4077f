package pool

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
)

// The bounds of the pause after a schedd has said that it is busy.
const (
	firstBackOff   = 100 * time.Millisecond
	longestBackOff = 10 * time.Second
)

type noticeKey struct{}

// OnBusy returns a context whose calls pass on why the schedd keeps them waiting, once for each reason.
func OnBusy(ctx context.Context, tell func(notice string)) context.Context {
	return context.WithValue(ctx, noticeKey{}, tell)
}

// A backOff spaces out the tries of one call to a busy schedd. They go on for as long as it answers.
type backOff struct {
	longest time.Duration // of the last pause
	told    string
}

// wait pauses after a refusal, and reports whether the context is still alive.
func (b *backOff) wait(ctx context.Context, refusal error) bool {
	if tell, ok := ctx.Value(noticeKey{}).(func(string)); ok {
		if why := status.Convert(refusal).Message(); why != b.told {
			b.told = why
			tell(why + "; waiting to try again")
		}
	}
	b.longest = min(max(2*b.longest, firstBackOff), longestBackOff)
	return flow.Pause(ctx, b.longest-rand.N(b.longest/2)) // at random, or those turned away together would come back together
}
