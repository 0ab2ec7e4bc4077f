//go:build !linux

package startd

import (
	"errors"
	"runtime"

	"github.com/kuntur-htc/kuntur/internal/power"
)

func (s *startd) systemMeans(string) *means {
	if runtime.GOOS == "windows" {
		return s.byCommands("shutdown", map[power.State]string{power.Disk: "shutdown /h", power.Off: "shutdown /s /t 0"})
	}
	return &means{problem: errors.New("there is no built-in way to sleep on " + runtime.GOOS)}
}

func wakeOnLAN(string) (supported, enabled bool) { return false, false }
