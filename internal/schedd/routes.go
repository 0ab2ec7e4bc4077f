package schedd

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/schedd/store"
)

// dispatch has the copies of routed jobs made beside the writer. Each is stored in the commit that ties its original to it.
func (t *turn) dispatch(ctx context.Context) {
	for _, d := range t.queue.Dispatches() {
		go func() {
			d.Prepare(time.Now(), t.nextCluster)
			// If this cannot be posted the schedd is stopping, and the next one routes the jobs anew.
			_ = t.post(ctx, command{urgent: true, run: func(t *turn) {
				for _, j := range t.queue.Deliver(t.now, d) {
					// No user's key begins with a blank.
					cluster := store.Cluster{Cluster: j.Cluster, Schedd: d.Schedd(), Submit: " routed " + j.ID().String(), Jobs: 1}
					t.batch.Clusters, t.batch.Staged, t.entered = append(t.batch.Clusters, cluster), append(t.batch.Staged, j), append(t.entered, j)
				}
			}})
		}()
	}
}
