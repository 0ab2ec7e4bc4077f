package source

import "sync"

// A Tail keeps the end of what a program writes, which is where it says what went wrong. It is safe for concurrent use.
type Tail struct {
	Most int // bytes

	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, data...); len(t.kept) > 2*t.Most {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.Most:]...)
	}
	return len(data), nil
}

// Bytes returns what is kept. It is valid until the next write.
func (t *Tail) Bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kept[max(len(t.kept)-t.Most, 0):]
}
