package cedar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
)

// What a late cluster may cost. Its jobs are all made at the commit, and a few bytes of digest can ask for a great many.
const (
	maxItemBytes     = 256 << 20
	maxExpandedBytes = 4 << 30
	maxExpansionTime = 5 * time.Minute
)

// A factory is what the open cluster has in place of jobs, if it materializes late.
type factory struct {
	digest string
	items  []string
	limit  int64
}

// takeItems reads the rest of a message, which is a row on each line.
func (q *queueSession) takeItems(cluster int) {
	var text strings.Builder
	var size int64
	if q.spoil(q.submit.checkOpen(cluster)) == nil { // so nothing is kept for one who may not submit
		size, _ = io.Copy(&text, io.LimitReader(q, maxItemBytes+1)) // the stream keeps its error
	}
	if q.Done() != nil {
		return
	}
	rows := strings.Count(text.String(), "\n")
	if size > maxItemBytes || rows > job.MaxPerSubmit {
		_ = q.spoil(fmt.Errorf("a late cluster may have at most %d items, of %d MiB in all; submit them in parts", job.MaxPerSubmit, maxItemBytes>>20))
	} else if q.spoiled == nil {
		q.submit.late.items = strings.Split(text.String(), "\n")[:rows]
	}
	q.PutText("items") // the name by which the digest will refer to them
	q.PutInt(int64(rows), 0)
}

func (s *submission) setFactory(r queueRequest) error {
	if err := s.checkOpen(r.id.Cluster); err != nil {
		return err
	} else if r.value == "" {
		return errors.New("a late cluster's digest must come with its submit, since the schedd reads no user's file")
	}
	s.late.digest, s.late.limit = r.value, r.number
	return nil
}

// expand passes on all the jobs of a late cluster, as Kuntur's own submit does.
func (s *submission) expand(ctx context.Context) error {
	if s.procs > 0 {
		return errors.New("a cluster cannot have both a digest and jobs")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxExpansionTime, fmt.Errorf("making the jobs takes more than %v; submit them in parts", maxExpansionTime))
	defer cancel()
	shared := s.shared.packed()
	var more job.Changes
	if s.late.limit > 0 {
		more.Int("JobMaterializeLimit", s.late.limit)
	}
	if job.Of(shared).Int("HoldReasonCode") != 0 { // clients send JobStatus only with a job
		more.Int("JobStatus", int64(job.Held))
	}
	shared = shared.With(&more)
	if err := s.addCluster(shared); err != nil {
		return err
	}
	var size int64
	return submit.Digest{Cluster: s.cluster, Shared: shared, Text: s.late.digest, Items: s.late.items}.Expand(ctx, time.Now(), func(own job.Packed) error {
		if size += int64(len(own)); size > maxExpandedBytes {
			return fmt.Errorf("the jobs' ads are past the limit of %d GiB; submit them in parts", maxExpandedBytes>>30)
		}
		return s.addJob(own)
	})
}
