package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A Manner is how a daemon is told to stop. A later one is harsher, and overrides an earlier.
type Manner int

// The manners.
const (
	Peaceful Manner = iota + 1 // when its jobs have ended by themselves
	Graceful                   // when its jobs have had the time that policy gives them
	Prompt                     // within seconds, as for SIGTERM and `kuntur down`
	Fast                       // at once
)

var manners = [...]string{Peaceful: "peaceful", Graceful: "graceful", Prompt: "prompt", Fast: "fast"}

func (m Manner) String() string { return manners[m] }

// MannerNamed returns the manner with a name, or else Graceful.
func MannerNamed(name string) Manner {
	if at := slices.Index(manners[:], name); at > 0 {
		return Manner(at)
	}
	return Graceful
}

var (
	errTold = errors.New("the master said so")
	errFast = errors.New("the master said so, and at once")
)

// Hurried reports whether a daemon whose context has ended must give its jobs no time at all.
func Hurried(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return errors.Is(cause, errFast) || errors.Is(cause, ErrOrphaned)
}

type stopper struct {
	mu       sync.Mutex
	windDown func(context.Context, Manner)
	manner   Manner
	override context.CancelFunc
}

// BeforeStop has a [Peaceful] or [Graceful] stop call windDown first, while the daemon still serves. The daemon's context
// ends when it returns. Its own context ends if a harsher manner overrides this one, for which it may be called again.
func (e Env) BeforeStop(windDown func(context.Context, Manner)) {
	e.stopper.mu.Lock()
	defer e.stopper.mu.Unlock()
	e.stopper.windDown = windDown
}

func (s *stopper) stop(manner Manner, end context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if manner <= s.manner {
		return
	}
	if s.manner = manner; s.override != nil {
		s.override()
	}
	switch {
	case manner == Fast:
		end(errFast)
	case manner == Prompt || s.windDown == nil:
		end(errTold)
	default:
		ctx, override := context.WithCancel(context.Background())
		s.override = override
		go func(windDown func(context.Context, Manner)) {
			if windDown(ctx, manner); ctx.Err() == nil {
				end(errTold)
			}
		}(s.windDown)
	}
}
