package pool

import (
	"sync"
	"sync/atomic"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// mostIdle is how many pools a lender keeps connected between calls.
const mostIdle = 8

// A Lender gives each of any number of goroutines a [Pool] to itself, all with one target and one identity.
type Lender struct {
	Config  *config.Config
	Target  Target
	Foreign bool // as for a pool

	located atomic.Bool
	mu      sync.Mutex
	idle    []*Pool
	closed  bool
}

// Borrow returns a pool, which is the caller's until it is given back.
func (l *Lender) Borrow() *Pool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		p := l.idle[last]
		l.idle = l.idle[:last]
		return p
	}
	p := Open(l.Config).At(l.Target)
	p.Foreign, p.Located = l.Foreign, &l.located
	return p
}

// GiveBack keeps a pool's connections for the next to borrow it.
func (l *Lender) GiveBack(p *Pool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p.Warn = nil
	if l.closed || len(l.idle) == mostIdle {
		p.Close()
	} else {
		l.idle = append(l.idle, p)
	}
}

// Close drops the connections that are idle, and each of the others when it is given back.
func (l *Lender) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.idle {
		p.Close()
	}
	l.idle, l.closed = nil, true
}
