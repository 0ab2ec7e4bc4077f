//go:build unix

package daemons

import (
	"context"
	"os"

	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// restart makes this process the next master. It returns only if that fails.
func restart(_ context.Context, next *master.Succession) error {
	return process.Replace(next.Program, argvOf(next, int(next.Socket.Fd())), next.Socket)
}

// resume takes what the last master has left.
func resume(ctx context.Context, socket int, inherited *master.Succession) context.Context {
	inherited.Socket = os.NewFile(uintptr(socket), "socket")
	return ctx
}
