package submit

import (
	"context"
	"errors"
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/attach"
)

// makeInteractive turns the description into that of a job that only keeps a slot. Its startd ends it when its last
// shell has ended, or when InteractiveWaitTime seconds have passed without one.
func (r *request) makeInteractive() error {
	if r.file == "-" {
		return errors.New("-interactive needs standard input for the shell; put the description in a file")
	}
	if r.file == "" && r.options.Queue == "" {
		r.options.Queue = "queue"
	}
	r.options.Before = append([]string{"description = interactive job", "MY.InteractiveWaitTime = 180"}, r.options.Before...)
	r.options.Append = append(r.options.Append, "universe = vanilla", "shell =", "executable = /bin/sleep", "arguments = 2147483647",
		"transfer_executable = false", "MY.InteractiveJob = true")
	return nil
}

// firstOnly passes on the first job of a description, and no other.
type firstOnly struct {
	pool.Sink
	taken bool
}

func (f *firstOnly) Job(own *classad.Ad) error {
	if f.taken {
		return nil
	}
	f.taken = true
	return f.Sink.Job(own)
}

// enter opens a shell in the interactive job that has been queued.
func (r *request) enter(ctx context.Context, p *pool.Pool, submitted []pool.Submitted, out *report) error {
	if err := out.Flush(); err != nil {
		return err
	}
	if len(submitted) == 0 {
		return errors.New("the description queues no job to open a shell in")
	}
	id := job.ID{Cluster: submitted[0].Cluster}
	notice := fmt.Sprintf("Waiting for job %v to start. Ctrl-C removes it.\n", id)
	return attach.Login{Job: id, Wait: true, Remove: true, Notice: notice}.Run(ctx, r.call, p)
}
