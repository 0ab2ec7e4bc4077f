package cedar

import (
	"context"
	"sync"
)

// A quota gives each key, such as a user, so many places. It is safe for concurrent use.
type quota struct {
	places int

	mu    sync.Mutex
	byKey map[string]*allotment
}

type allotment struct {
	taken   chan struct{}
	wanting int // those who have a place or wait for one
}

func newQuota(places int) *quota { return &quota{places: places, byKey: map[string]*allotment{}} }

// take waits for a place for as long as the context lasts, and returns nil if it got none. One that is free is taken in any case.
func (q *quota) take(ctx context.Context, key string) (leave func()) {
	q.mu.Lock()
	a := q.byKey[key]
	if a == nil {
		a = &allotment{taken: make(chan struct{}, q.places)}
		q.byKey[key] = a
	}
	a.wanting++
	q.mu.Unlock()
	forget := func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if a.wanting--; a.wanting == 0 {
			delete(q.byKey, key)
		}
	}
	leave = func() { <-a.taken; forget() }
	select {
	case a.taken <- struct{}{}:
		return leave
	default:
	}
	select {
	case a.taken <- struct{}{}:
		return leave
	case <-ctx.Done():
		forget()
		return nil
	}
}

// takeNow is take without the wait.
func (q *quota) takeNow(key string) (leave func()) {
	over, end := context.WithCancel(context.Background())
	end()
	return q.take(over, key)
}
