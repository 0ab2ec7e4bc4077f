package flow

import "sync"

// A Latest is a value that any number of goroutines can follow. The zero one is ready for use.
type Latest[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// Get returns the value, and a channel that is closed when it is next set.
func (l *Latest[T]) Get() (T, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.value, l.changed
}

// Set replaces the value.
func (l *Latest[T]) Set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value = value; l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}
