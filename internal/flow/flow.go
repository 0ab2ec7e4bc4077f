// Package flow has the few patterns of waiting and passing on that every daemon uses.
package flow

import (
	"context"
	"sync"
	"time"
)

// A Mailbox takes messages from a loop that must never wait, for a goroutine that sends them on.
// Whatever gathers during one send leaves together in the next.
type Mailbox[T any] struct {
	mu       sync.Mutex
	messages []T
	arrived  chan struct{}
}

// NewMailbox returns an empty mailbox.
func NewMailbox[T any]() *Mailbox[T] { return &Mailbox[T]{arrived: make(chan struct{}, 1)} }

// Put adds messages.
func (m *Mailbox[T]) Put(messages ...T) {
	m.mu.Lock()
	m.messages = append(m.messages, messages...)
	m.mu.Unlock()
	Signal(m.arrived)
}

// Take returns the messages that have gathered, without waiting for any.
func (m *Mailbox[T]) Take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages := m.messages
	m.messages = nil
	return messages
}

// Drain passes the messages to send, in order, until that fails or the context ends.
func (m *Mailbox[T]) Drain(ctx context.Context, send func([]T) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-m.arrived:
		}
		messages := m.Take()
		if len(messages) == 0 {
			continue
		}
		if err := send(messages); err != nil {
			return err
		}
	}
}

// Signal wakes whoever reads a channel that has room for one. Signals that pile up count as one.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Pause waits for a while, and reports whether the context is still alive.
func Pause(ctx context.Context, duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// Redial runs a session with a peer again each time it ends, until the context does. The first new try is
// immediate; sessions that keep failing at once are spaced out, up to a second apart.
func Redial(ctx context.Context, session func(context.Context) error, lost func(error)) {
	for delay := time.Duration(0); Pause(ctx, delay); {
		began := time.Now()
		sessionCtx, cancel := context.WithCancel(ctx)
		err := session(sessionCtx)
		cancel()
		if time.Since(began) > time.Second {
			delay = 0
		} else {
			delay = min(2*delay+5*time.Millisecond, time.Second)
		}
		if ctx.Err() == nil {
			lost(err)
		}
	}
}

// OneByOne turns a function that sends a message into one for [Mailbox.Drain].
func OneByOne[T any](send func(T) error) func([]T) error {
	return func(messages []T) error {
		for _, message := range messages {
			if err := send(message); err != nil {
				return err
			}
		}
		return nil
	}
}

// Converse passes what recv returns to hear, and a mailbox's messages to send, until any of them fails or
// the context ends. It returns the cause without waiting for recv, which a server ends by returning.
func Converse[In, Out any](ctx context.Context, recv func() (In, error), hear func(In) error, mail *Mailbox[Out], send func([]Out) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var hearing sync.Mutex
	go func() { end(mail.Drain(ctx, send)) }()
	go func() {
		for ctx.Err() == nil {
			message, err := recv()
			hearing.Lock()
			if err == nil && ctx.Err() == nil {
				err = hear(message)
			}
			hearing.Unlock()
			if err != nil {
				end(err)
			}
		}
	}()
	<-ctx.Done()
	hearing.Lock() // so that hear has had its last word
	defer hearing.Unlock()
	return context.Cause(ctx)
}
