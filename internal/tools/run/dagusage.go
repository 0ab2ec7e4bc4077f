package run

import (
	"context"
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// usage returns that of the DAG's nodes, and its sub-DAGs'. It is nil if the history does not say.
func (w *workflow) usage(ctx context.Context, self job.Attributes) (used *usage) {
	const firstFew = 4 // one of which stands for the jobs that are too small to fetch
	query := pool.Query{Attributes: append([]string{"ClusterId", "DAGManJobId", "DAG_RunId"}, usageAttributes...)}
	query.Constraint = classad.MustParse(fmt.Sprintf("DAGManJobId >= %d && (%s || DAG_RunId isnt undefined || ClusterId <= %[1]d + %[3]d && ProcId == 0)",
		w.id.Cluster, measurable, firstFew))
	query.Since = classad.MustParse(fmt.Sprint("EnteredCurrentStatus < ", self.Int("QDate")))
	// The newest come first, so a sub-DAG's DAGMan does before its nodes.
	family := map[int64]bool{int64(w.id.Cluster): true}
	for ad, err := range w.pool.History(ctx, query) {
		switch has := job.Of(ad); {
		case err != nil:
			return nil
		case !family[has.Int("DAGManJobId")]:
		case has.Text("DAG_RunId") != "":
			family[has.Int("ClusterId")] = true
		default:
			used = used.with(has)
		}
	}
	if used == nil && self.Int("DAG_JobsCompleted") > 0 {
		return &usage{}
	}
	return used
}
