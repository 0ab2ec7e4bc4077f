package throttle

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

// A crowd is transfers that stay in a gate until they are told to leave.
type crowd struct {
	*testing.T
	gate   *Gate
	mu     sync.Mutex
	inside map[string][]func()
}

func withCrowd(t *testing.T, limit int, test func(*crowd)) {
	synctest.Test(t, func(t *testing.T) { test(&crowd{T: t, gate: New(limit), inside: map[string][]func(){}}) })
}

func (c *crowd) arrive(user string, count int) {
	for range count {
		go func() {
			if leave, err := c.gate.Enter(c.Context(), user); err == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.inside[user] = append(c.inside[user], leave)
			}
		}()
	}
	synctest.Wait()
}

func (c *crowd) leave(user string) {
	leave := c.inside[user][0]
	c.inside[user] = c.inside[user][1:]
	leave()
	synctest.Wait()
}

func (c *crowd) want(ann, bob int) {
	c.Helper()
	if a, b := len(c.inside["ann"]), len(c.inside["bob"]); a != ann || b != bob {
		c.Fatalf("ann has %d through and bob %d, want %d and %d", a, b, ann, bob)
	}
}

func TestNewcomerGetsAShareOfAFullGate(t *testing.T) {
	withCrowd(t, 4, func(c *crowd) {
		c.arrive("ann", 10)
		c.want(4, 0)
		c.arrive("bob", 10)
		c.want(4, 2)
		c.leave("ann")
		c.leave("ann")
		c.want(2, 2)
		c.leave("bob")
		c.want(2, 2)
	})
}

func TestMoreUsersThanPlaces(t *testing.T) {
	withCrowd(t, 1, func(c *crowd) {
		c.arrive("ann", 2)
		c.arrive("bob", 2)
		c.want(1, 1)
	})
}

func TestNoLimit(t *testing.T) {
	withCrowd(t, 0, func(c *crowd) {
		c.arrive("ann", 50)
		c.want(50, 0)
	})
}

func TestGivingUpLeavesNothingBehind(t *testing.T) {
	withCrowd(t, 1, func(c *crowd) {
		c.arrive("ann", 1)
		ctx, cancel := context.WithCancel(c.Context())
		cancel()
		if _, err := c.gate.Enter(ctx, "ann"); !errors.Is(err, context.Canceled) {
			c.Fatalf("got %v, want the cancellation", err)
		}
		if c.leave("ann"); c.gate.active != 0 || len(c.gate.users) != 0 {
			c.Errorf("an empty gate counts %d transfers of %d users", c.gate.active, len(c.gate.users))
		}
	})
}
