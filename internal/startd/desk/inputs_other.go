//go:build !linux && !windows

package desk

import (
	"errors"
	"time"
)

// Blindness says what follows from [Watcher.Blind].
const Blindness = "the keyboard and the mouse will go unnoticed"

type inputs struct{ blind error }

func (in *inputs) lastUsed(time.Time, string) time.Time {
	in.blind = errors.ErrUnsupported
	return time.Time{}
}

func (*inputs) close() {}

func loggedIn(string) (terminals []string, recorded bool) { return nil, false }
