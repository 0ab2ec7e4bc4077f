//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/bench/scale/fleet"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// verify lets the pool come to rest, and checks that the fleet, the history, the queue and the logs tell one story.
func (s *site) verify(ctx context.Context) error {
	began := time.Now()
	s.fleet.SetLength(fleet.Forever)
	if err := s.await(ctx, "every exit to be acknowledged", func(c fleet.Counts) bool { return c.Completed == c.Exited }); err != nil {
		return err
	}
	counts := s.fleet.Counts()
	if counts.Reruns > 0 {
		return fmt.Errorf("%d jobs ran twice; the last connection that was lost: %w", counts.Reruns, counts.LastLoss)
	}
	client := s.client()
	defer client.Close()
	outcomes, err := s.outcomes(ctx, client)
	if err != nil {
		return err
	}
	totals, err := s.totals(ctx)
	if err != nil {
		return err
	}
	if submitted := int(s.submitted.Load()); totals.Total()+len(outcomes) != submitted {
		return fmt.Errorf("%d jobs were submitted, but the queue has %d and the history %d", submitted, totals.Total(), len(outcomes))
	}
	for err = s.checkLogs(outcomes); err != nil; err = s.checkLogs(outcomes) { // the last events may be on their way
		if time.Since(began) > patience || !flow.Pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
	s.say("checked in %.1f s: of %d jobs, %d have one outcome in the history and in their logs, the rest are queued, and none ran twice",
		time.Since(began).Seconds(), s.submitted.Load(), len(outcomes))
	return nil
}

// outcomes returns the history, having checked it against what the fleet ran.
func (s *site) outcomes(ctx context.Context, client *pool.Pool) (map[job.ID]job.Status, error) {
	completed, outcomes := s.fleet.CompletedJobs(), map[job.ID]job.Status{}
	for ad, err := range client.History(ctx, pool.Query{Attributes: []string{"ClusterId", "ProcId", "JobStatus"}}) {
		if err != nil {
			return nil, err
		}
		id, status := job.Of(ad).ID(), job.Status(job.Of(ad).Int("JobStatus"))
		switch {
		case outcomes[id] != 0:
			return nil, fmt.Errorf("the history has job %v twice", id)
		case status == job.Removed && id.Cluster == s.removed: // it may have exited at that very moment
		case status != job.Completed || !completed[id]:
			return nil, fmt.Errorf("the history has job %v with status %d, which is not what its machine reported", id, status)
		}
		outcomes[id] = status
		delete(completed, id)
	}
	for id := range completed {
		return nil, fmt.Errorf("%d jobs whose exits were acknowledged are not in the history, such as %v", len(completed), id)
	}
	return outcomes, nil
}

// checkLogs wants one submit event for each job, and one terminal event for each outcome.
func (s *site) checkLogs(outcomes map[job.ID]job.Status) error {
	unlogged, announced := maps.Clone(outcomes), int64(0)
	for path := range s.logs.Range {
		err := scanLog(path.(string), func(number string, header []byte) error {
			status, terminal := map[string]job.Status{"005": job.Completed, "009": job.Removed}[number]
			if number == "000" {
				announced++
			}
			if !terminal {
				return nil
			}
			var id job.ID
			if _, err := fmt.Sscanf(string(header), "(%d.%d.", &id.Cluster, &id.Proc); err != nil || unlogged[id] != status {
				return fmt.Errorf("%s has an event that is a second one, or at odds with the history: %s %s", path, number, header)
			}
			delete(unlogged, id)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(unlogged) > 0 || announced != s.submitted.Load() {
		return fmt.Errorf("the logs lack %d terminal events, and announce %d jobs of %d", len(unlogged), announced, s.submitted.Load())
	}
	return nil
}

// scanLog passes on the first line of each event. Package eventlog would take minutes to decode them all.
func scanLog(path string, visit func(number string, header []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for first := true; lines.Scan(); first = string(lines.Bytes()) == "..." {
		if first {
			number, header, _ := bytes.Cut(lines.Bytes(), []byte(" "))
			if err := visit(string(number), header); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
