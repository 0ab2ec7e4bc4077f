//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/bench/scale/fleet"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A batch is the clusters of one condor_submit. Each job has its own arguments and outputs.
type batch struct {
	user           int
	clusters, jobs int    // the jobs of each cluster
	shapes         int    // how many sizes of slot the user's clusters ask for in turn; 0 for one
	log            string // for all of them; by default each cluster has its own
	more           string // lines of the submit file
}

func (b batch) text(serial int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `arguments = --seed $(Process) --input data/part-$(Process).csv
output = out.$(Cluster).$(Process)
error = err.$(Cluster).$(Process)
log = %s
should_transfer_files = NO
requirements = TARGET.OpSysMajorVer >= 11
%s
`, b.log, b.more)
	for i := range b.clusters {
		memory := fleet.MemoryPerCore/(1+b.user) - 128*((serial+i)%max(b.shapes, 1)%15)
		fmt.Fprintf(&text, "executable = simulate%d\nrequest_memory = %d\nqueue %d\n", i%2, memory, b.jobs)
	}
	return text.String()
}

// submit queues a batch with the real tool, and returns its clusters and how long that took.
func (s *site) submit(ctx context.Context, b batch) (clusters []int, took time.Duration, _ error) {
	u, shared := s.users[b.user], b.log != ""
	if !shared {
		b.log = "log.$(Cluster)"
	}
	serial := int(u.files.Add(1))
	file := filepath.Join(u.dir, strconv.Itoa(serial)+".sub")
	if err := os.WriteFile(file, []byte(b.text(serial)), 0o644); err != nil {
		return nil, 0, err
	}
	defer os.Remove(file)
	lap, err := s.call(ctx, u, "condor_submit", "-terse", file)
	if took = lap.Took; err != nil {
		return nil, took, err
	}
	for line := range strings.Lines(lap.Stdout) {
		first, _, _ := strings.Cut(line, " ")
		id, err := job.ParseID(first)
		if err != nil {
			return nil, took, fmt.Errorf("condor_submit: %w", err)
		}
		path := strings.ReplaceAll(b.log, "$(Cluster)", strconv.Itoa(id.Cluster))
		if clusters = append(clusters, id.Cluster); !filepath.IsAbs(path) {
			path = filepath.Join(u.dir, path)
		}
		s.logs.Store(path, true)
	}
	if len(slices.Compact(clusters)) != b.clusters {
		return nil, took, fmt.Errorf("condor_submit queued %d clusters of %d", len(clusters), b.clusters)
	}
	s.submitted.Add(int64(b.clusters * b.jobs))
	return clusters, took, nil
}

// clusterSize returns that of the clusters in a queue of so many jobs.
func clusterSize(queue int) int { return min(max(queue/10, 1), 1000) }

// load has the two users queue at least so many jobs between them.
func (s *site) load(ctx context.Context, jobs int) error {
	const clustersAtOnce = 25
	size := clusterSize(jobs)
	group, ctx := errgroup.WithContext(ctx)
	for user := range s.users {
		group.Go(func() (err error) {
			for left := (jobs + 2*size - 1) / (2 * size); left > 0 && err == nil; left -= clustersAtOnce {
				_, _, err = s.submit(ctx, batch{user: user, clusters: min(left, clustersAtOnce), jobs: size, shapes: s.shapes})
			}
			return err
		})
	}
	return group.Wait()
}

// topUp has the users take turns to replace the jobs that have completed, until it is told to stop.
func (s *site) topUp(ctx context.Context, queue int, stop <-chan struct{}) error {
	size := clusterSize(queue)
	for turn := 0; ; {
		select {
		case <-stop:
			return nil
		default:
		}
		if missing := (queue - int(s.submitted.Load()) + s.fleet.Counts().Completed) / size; missing > 0 {
			if _, _, err := s.submit(ctx, batch{user: turn % 2, clusters: min(missing, 10), jobs: size, shapes: s.shapes}); err != nil {
				return err
			}
			turn++
		} else if !flow.Pause(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// beside runs some work with a chore going on, which is told to stop when the work is done, and then waited for.
func beside(ctx context.Context, chore func(_ context.Context, stop <-chan struct{}) error, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	stop := make(chan struct{})
	group.Go(func() error { return chore(ctx, stop) })
	group.Go(func() error {
		defer close(stop)
		return work(ctx)
	})
	return group.Wait()
}

// toppedUp runs some work while the queue is kept at a size.
func (s *site) toppedUp(ctx context.Context, queue int, work func(context.Context) error) error {
	return beside(ctx, func(ctx context.Context, stop <-chan struct{}) error { return s.topUp(ctx, queue, stop) }, work)
}

// fill turns the negotiator on, and returns when every slot runs a job.
func (s *site) fill(ctx context.Context) error {
	if err := s.negotiate(ctx); err != nil {
		return err
	}
	return s.await(ctx, "every slot to run a job", func(c fleet.Counts) bool { return c.Running == s.slots })
}

// lasting returns work that is only to let some time pass.
func lasting(length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		flow.Pause(ctx, length)
		return ctx.Err()
	}
}
