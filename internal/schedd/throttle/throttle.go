// Package throttle limits how many transfers, calls or scripts run at once, fairly between users.
package throttle

import (
	"context"
	"slices"
	"sync"
)

// A Gate lets through as many as its limit, the user with the fewest first. Someone who has less than an equal
// share gets through even when it is full, so another user's turns can delay nobody, even if they hang.
// It is safe for concurrent use.
type Gate struct {
	mu     sync.Mutex
	limit  int
	users  map[string]*user // those who are through, or waiting
	active int
}

type user struct {
	active  int
	waiting []chan struct{}
}

// New returns a gate. With a limit of 0 it is always open.
func New(limit int) *Gate { return &Gate{limit: limit, users: map[string]*user{}} }

// SetLimit changes the limit. Those who are through stay so.
func (g *Gate) SetLimit(limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limit = limit
	g.admit()
}

// Enter waits for a user's turn, and returns the function that ends it.
func (g *Gate) Enter(ctx context.Context, name string) (leave func(), _ error) {
	turn := make(chan struct{})
	g.mu.Lock()
	if g.users[name] == nil {
		g.users[name] = &user{}
	}
	u := g.users[name]
	u.waiting = append(u.waiting, turn)
	g.admit()
	g.mu.Unlock()

	leave = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if at := slices.Index(u.waiting, turn); at >= 0 {
			u.waiting = slices.Delete(u.waiting, at, at+1)
		} else {
			u.active, g.active = u.active-1, g.active-1
		}
		if u.active+len(u.waiting) == 0 {
			delete(g.users, name)
		}
		g.admit()
	}
	select {
	case <-turn:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

func (g *Gate) admit() {
	for {
		var next *user
		for _, u := range g.users {
			if len(u.waiting) > 0 && (next == nil || u.active < next.active) {
				next = u
			}
		}
		if next == nil || g.limit > 0 && g.active >= g.limit && next.active >= max(g.limit/len(g.users), 1) {
			return
		}
		close(next.waiting[0])
		next.waiting, next.active, g.active = next.waiting[1:], next.active+1, g.active+1
	}
}
