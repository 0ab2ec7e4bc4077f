package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/spool"
)

// A Description is jobs to submit, in the language of submit files. Macros such as $(Process) are expanded in
// all of its parts, and blanks around a value are dropped.
type Description struct {
	// Text is a submit file. It must have a queue statement, unless Count or Items stands for one.
	Text string
	// Commands are further lines, such as "executable" or "+Project" with its value. They override the text.
	Commands map[string]string
	// Count is how many jobs to queue, for each item if there are any. With Items, or with no Text, 0 means 1.
	Count int
	// Items gives macros their values, item by item. One that an item lacks is empty. An empty list that is not nil queues nothing.
	Items []map[string]string

	// Dir is where relative paths start. The default is the working directory.
	Dir string
	// Spool sends the input files along, for a schedd that does not see this machine's files. It then keeps the
	// outputs and the log for [Client.Retrieve].
	Spool bool
}

// A Submission is what a submit queued.
type Submission struct {
	// Clusters names each cluster whole. There is one, unless the text changes the executable between queue statements.
	Clusters []JobID
	// Jobs is how many they have in all. The Proc of a cluster's jobs counts from 0.
	Jobs int
	// Warnings are what condor_submit would print, such as that no machine can run the jobs.
	Warnings []string
}

// Submit queues all the jobs of a description, or none. When it succeeds they are on disk, once, even if the schedd
// restarted meanwhile. If the context ends or the pool goes away during the call, they may or may not be.
func (c *Client) Submit(ctx context.Context, description Description) (Submission, error) {
	var result Submission
	err := c.use(ctx, func(ctx context.Context, p *pool.Pool) error {
		parsed, err := c.parse(ctx, description)
		if err != nil {
			return err
		}
		var warnings source.Problems
		p.Warn = func(warning string) { warnings.Warn(source.Pos{}, warning, "") }
		clusters, err := p.Submit(ctx, func(sink pool.Sink) (err error) {
			spooling := pool.Spooling(ctx, sink, description.Spool)
			if warnings, err = parsed.Generate(ctx, spooling); err != nil {
				return err
			}
			return spooling.Finish()
		})
		for _, cluster := range clusters {
			result.Clusters, result.Jobs = append(result.Clusters, JobID{cluster.Cluster, AllProcs}), result.Jobs+cluster.Jobs
		}
		for _, warning := range warnings {
			result.Warnings = append(result.Warnings, inOwnTerms(warning))
		}
		return err
	})
	if err != nil {
		return Submission{}, err
	}
	return result, nil
}

func (c *Client) parse(ctx context.Context, d Description) (*submit.Description, error) {
	options := submit.Options{Spool: d.Spool, Items: submit.ItemsOf(d.Items)}
	switch {
	case d.Count < 0:
		return nil, invalid("the count of %d is negative", d.Count)
	case d.Count > 0 || d.Items != nil || d.Text == "":
		options.Queue = fmt.Sprint("queue ", max(d.Count, 1))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Commands)) {
		value := d.Commands[name]
		switch {
		case name == "" || strings.ContainsAny(name, "=#:@ \t\r\n\x00"):
			return nil, invalid("%q cannot be the name of a submit command", name)
		case strings.ContainsAny(value, "\r\n\x00"):
			return nil, invalid("the value of %s holds a line break or a NUL", name)
		}
		options.Append = append(options.Append, name+" = "+value)
	}
	dir, err := filepath.Abs(d.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, invalid("Dir: %s is not a directory that can be reached", dir)
	}
	text, err := submit.ReadText(strings.NewReader(d.Text))
	if err != nil {
		return nil, invalid("cannot read the description: %v", err)
	}
	return submit.Parse(ctx, "", text, submit.HostOf(c.pools.Config, dir), options)
}

// inOwnTerms words a problem for someone who gave a [Description], and not a standard input and a command line.
func inOwnTerms(problem source.Problem) string {
	switch problem.Pos.File {
	case "standard input":
		problem.Pos.File = "Text"
	case "command line":
		problem.Pos.File = "Description"
	}
	problem.Cause = strings.Replace(problem.Cause, "and so does the command line", "and Count or Items stands for another", 1)
	return problem.Error()
}

// Retrieve brings the outputs and logs of the caller's spooled jobs to the directories that they were submitted from.
// A job that fails, with a [JobError], keeps no other back. One that has not completed gets [ErrState], after
// what it has so far has been fetched. The warnings are what condor_transfer_data would print.
func (c *Client) Retrieve(ctx context.Context, jobs ...JobID) (warnings []string, _ error) {
	selection, err := Selection{Jobs: jobs}.internal()
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	var failures []error
	err = c.use(ctx, func(ctx context.Context, p *pool.Pool) error {
		retrieval, err := p.Retrieve(ctx, func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) })
		if err != nil {
			return err
		}
		var ads []*classad.Ad
		for ad, err := range p.Jobs(ctx, pool.Query{Selection: selection}) {
			if err != nil {
				return err
			}
			ads = append(ads, ad)
		}
		found := map[JobID]bool{}
		for _, ad := range ads {
			id := JobID(job.Of(ad).ID())
			found[id], found[JobID{id.Cluster, AllProcs}] = true, true
			if err := retrieve(ctx, retrieval, ad); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				failures = append(failures, &JobError{id, classify(err)})
			}
		}
		for _, id := range jobs {
			if !found[id] {
				failures = append(failures, &JobError{id, errNotQueued})
			}
		}
		return retrieval.Finish(ctx)
	})
	return warnings, errors.Join(append(failures, err)...)
}

func retrieve(ctx context.Context, retrieval *pool.Retrieval, ad *classad.Ad) error {
	has := job.Of(ad)
	if owner := has.Text("Owner"); owner != retrieval.Caller {
		return fault{"it belongs to " + owner, ErrDenied}
	} else if !spool.Spooled(has) {
		return fault{"its files were not spooled", ErrState}
	}
	err := retrieval.Job(ctx, ad)
	if err == nil && job.Status(has.Int("JobStatus")) != job.Completed {
		return fault{"it has not completed", ErrState}
	}
	return err
}
