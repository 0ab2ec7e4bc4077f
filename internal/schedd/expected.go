package schedd

import (
	"context"
	"errors"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// expected is the jobs of a submit whose inputs will come afterwards, through [schedd.Stage].
type expected struct {
	clusters []int
	logs     spool.Logs
	made     []job.ID // the clusters that may have directories by now
}

// expectFiles points such a job at the spool from the start, since its own paths may be another machine's, its log's included.
func (sub *submission) expectFiles(raw job.Packed) (job.Packed, error) {
	j, held := sub.admission.NextIfHeld(raw)
	if !held || !j.AwaitsInputs() {
		return raw, nil
	}
	if j.Cluster.IsFactory() {
		return "", errors.New("this client cannot spool the inputs of jobs that materialize late; leave out max_materialize and max_idle, or use Kuntur's own condor_submit")
	}
	e := &sub.expected
	if e.logs == nil {
		e.logs = spool.Logs{}
	}
	if last := len(e.clusters) - 1; last < 0 || e.clusters[last] != j.Cluster.ID {
		e.clusters = append(e.clusters, j.Cluster.ID)
	}
	changes, err := spool.Awaiting(sub.spool.Area(sub.owner), j.ID(), job.Of(j), e.logs)
	if err != nil {
		return "", err
	}
	return raw.With(job.Pack(changes.All()).Changes()), nil
}

func (sub *submission) makeRoomForExpected(ctx context.Context) error {
	e := &sub.expected
	if e.clusters == nil {
		return nil
	}
	var names []string
	for _, cluster := range e.clusters {
		names, e.made = append(names, spool.ClusterDir(cluster)), append(e.made, job.ID{Cluster: cluster, Proc: job.AllProcs})
	}
	err := sub.spool.Open(ctx, sub.owner, e.clusters...)
	if err == nil {
		_, err = sub.inSpool(context.WithoutCancel(ctx), sub.owner, &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_EXPECT, Dir: sub.spool.Area(sub.owner), Names: names})
	}
	if err != nil {
		return sub.refuseFiles(err)
	}
	return nil
}
