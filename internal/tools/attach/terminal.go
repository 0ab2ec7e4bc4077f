package attach

import (
	"fmt"
	"io"
	"os"
	"os/signal"

	"golang.org/x/term"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A console is the user's side of a shell.
type console struct {
	call     *cli.Call
	greets   bool
	terminal *os.File // nil if the shell has none
}

// findTerminal returns the size of the terminal that is standard input, or nil if it is not one.
func (c *console) findTerminal() *wire.Window {
	if file, ok := c.call.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		c.terminal = file
		return c.window()
	}
	return nil
}

func (c *console) window() *wire.Window {
	columns, rows, _ := term.GetSize(int(c.terminal.Fd())) // zero is how a terminal says that it has no size
	return &wire.Window{Rows: uint32(rows), Columns: uint32(columns)}
}

// talk joins the user's streams to the shell's, until that ends.
func (c *console) talk(intro *wire.Intro, frames wire.Frames) (*wire.Outro, error) {
	frames = wire.Shared(frames)
	if c.terminal != nil {
		if c.greets && intro.Pid != 0 {
			fmt.Fprintf(c.call.Stderr, "This is %s, where the job's first process is %d.\n", intro.Slot, intro.Pid)
		}
		// Keys such as Ctrl-C become bytes, which the terminal at the other end turns into signals.
		cooked, err := term.MakeRaw(int(c.terminal.Fd()))
		if err != nil {
			return nil, err
		}
		defer term.Restore(int(c.terminal.Fd()), cooked) //nolint:errcheck // it fails for a terminal that is gone
		defer c.followSize(frames)()
	}
	go func() {
		_, _ = io.Copy(wire.FrameWriter{Frames: frames}, c.call.Stdin) // however it ends, there is no more
		_ = frames.Send(&wire.Frame{Eof: true})
	}()
	for {
		frame, err := frames.Recv()
		if err != nil || frame.Outro != nil {
			return frame.GetOutro(), err
		}
		out := c.call.Stdout
		if frame.Channel != 0 {
			out = c.call.Stderr
		}
		if _, err := out.Write(frame.Data); err != nil {
			return nil, err
		}
	}
}

// followSize tells the other end the terminal's size now, since the wait may have been long, and at each change.
func (c *console) followSize(frames wire.Frames) (stop func()) {
	resized := make(chan os.Signal, 1)
	process.NotifyResize(resized)
	go func() {
		for more := true; more; _, more = <-resized {
			_ = frames.Send(&wire.Frame{Window: c.window()}) // if it fails, reading says why
		}
	}()
	return func() { signal.Stop(resized); close(resized) }
}
