package transfer

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Bound gives a plan the job's ceilings.
func Bound(plan *wire.TransferPlan, site job.Ceilings, has job.Attributes) {
	if mb, ok := site.InputMB(has); ok {
		plan.MaxInputMb = &mb
	}
	if mb, ok := site.OutputMB(has); ok {
		plan.MaxOutputMb = &mb
	}
}

// TooLarge is the error of a transfer that would pass its ceiling.
type TooLarge struct {
	file, command string
	mb            int64
}

func (e TooLarge) Error() string {
	return fmt.Sprintf("with %s they would pass the limit of %d MiB; raise %s", e.file, e.mb, e.command)
}

// A ceiling counts what passes it.
type ceiling struct {
	mb      *int64 // nil for none
	command string
	bytes   int64
}

func (c *ceiling) admit(entry Entry) error {
	if c.mb != nil && entry.Size > *c.mb<<20-c.bytes {
		return TooLarge{path.Join(entry.Item, entry.Below), c.command, *c.mb}
	}
	c.bytes += entry.Size
	return nil
}

// A bounded sink refuses a file, before any of it is moved, that would take it past a ceiling.
type bounded struct {
	ceiling
	next Sink
}

// BoundInputs returns a sink that refuses the file that would take a job's inputs past its plan's ceiling.
func BoundInputs(plan *wire.TransferPlan, sink Sink) Sink {
	return &bounded{ceiling{mb: plan.MaxInputMb, command: "max_transfer_input_mb"}, sink}
}

func (b *bounded) Put(ctx context.Context, entry Entry, content io.Reader) error {
	if err := b.admit(entry); err != nil {
		return err
	}
	return b.next.Put(ctx, entry, content)
}
