package daemons

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"

	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A process cannot replace its program here. So the first master, which a console or the service manager may be waiting for, stays and runs
// each later one as its child. The end of a child's standard input tells it to stop, and its output says what is to follow it.

// noSocket is the least value of -resume.
const noSocket = 3

func restart(ctx context.Context, next *master.Succession) error {
	if next.Resumed {
		return json.NewEncoder(os.Stdout).Encode(next)
	}
	for {
		successor := &exec.Cmd{Path: next.Program, Args: argvOf(next, noSocket), Stderr: os.Stderr, SysProcAttr: process.Detached()}
		lifeline, err := successor.StdinPipe()
		if err != nil {
			return err
		}
		release := context.AfterFunc(ctx, func() { lifeline.Close() })
		said, err := successor.Output()
		release()
		if err != nil || len(said) == 0 || ctx.Err() != nil {
			return err
		}
		if err := json.Unmarshal(said, next); err != nil {
			return err
		}
	}
}

// resume returns a context that ends when the first master wants this one to.
func resume(ctx context.Context, _ int, _ *master.Succession) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	return ctx
}
