//go:build !linux

package agent

import (
	"errors"
	"net"
	"os"

	"github.com/kuntur-htc/kuntur/internal/startd/container"
)

var errNotLinux = errors.New("containers need Linux")

func play(string, string, []string) (int, error) { return 1, errNotLinux }

func peerUID(*net.UnixConn) (int, error) { return 0, errNotLinux }

func peerGroups(*net.UnixConn) ([]int, error) { return nil, errNotLinux }

func send(*net.UnixConn, any, ...*os.File) error { return errNotLinux }

// Baggage has nothing to bring here.
func Baggage(...string) ([]container.Mount, []string, error) { return nil, nil, errNotLinux }
