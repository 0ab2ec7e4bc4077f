package schedd

import (
	"context"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// fullInbox is how many reports may wait before their startd is no longer listened to.
const fullInbox = 8192

// An inbox holds a startd's reports until the writer comes to it, and takes them all. So the further behind the writer
// is, the more of them share one message of orders. One goroutine fills it. The zero value is ready.
type inbox struct {
	mu      sync.Mutex
	reports []*wire.Report
	urgent  bool
	emptied chan struct{} // while it is full
}

// put reports whether the inbox was empty, so that the writer has to be called. It waits while that leaves it full.
func (b *inbox) put(ctx context.Context, reports []*wire.Report, urgent bool) (first bool, _ error) {
	b.mu.Lock()
	first = len(b.reports) == 0
	b.reports, b.urgent = append(b.reports, reports...), b.urgent || urgent
	if first || len(b.reports) < fullInbox {
		b.mu.Unlock()
		return first, nil
	}
	emptied := make(chan struct{})
	b.emptied = emptied
	b.mu.Unlock()
	select {
	case <-emptied:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (b *inbox) take() (reports []*wire.Report, urgent bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.emptied != nil {
		close(b.emptied)
	}
	reports, urgent = b.reports, b.urgent
	b.reports, b.urgent, b.emptied = nil, false, nil
	return reports, urgent
}

// crowded reports whether reports are piling up, as they do while the queue cannot be written.
func (b *inbox) crowded() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.reports) > fullInbox/8
}
