package fleet

import (
	"context"
	"sync"
	"time"
)

// tick is the clock's resolution. All that falls in one costs the fleet a single waking.
const tick = 5 * time.Millisecond

// A clock calls functions later, one at a time. The zero value is ready.
type clock struct {
	mu   sync.Mutex
	due  map[int64][]func() // by tick
	next int64              // the first tick that has not been served
}

func (c *clock) after(delay time.Duration, then func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due == nil {
		c.due = map[int64][]func(){}
	}
	at := max(int64((time.Since(born)+delay)/tick)+1, c.next)
	c.due[at] = append(c.due[at], then)
}

func (c *clock) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		for _, then := range c.take() {
			then()
		}
		<-ticker.C
	}
}

func (c *clock) take() (due []func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for now := int64(time.Since(born) / tick); c.next <= now; c.next++ {
		due = append(due, c.due[c.next]...)
		delete(c.due, c.next)
	}
	return due
}
