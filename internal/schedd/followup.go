package schedd

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// followUp sets going what the queue wants done after a commit.
func (t *turn) followUp(ctx context.Context) {
	for _, hearing := range t.queue.Hearings() {
		go func() {
			began := time.Now()
			hearing.Judge(began)
			took := time.Since(began)
			// If this cannot be posted the schedd is stopping, and the next one judges every job anew.
			_ = t.post(ctx, command{urgent: true, run: func(t *turn) {
				t.queue.Conclude(t.now, hearing, took)
				t.judged = true
			}})
		}()
	}
	t.dispatch(ctx)
	for _, j := range t.batch.Archived {
		if j.Status == job.Removed && j.Lookup(otherJobs) != nil {
			go t.removed(j)
		}
	}
	if t.queue.NeedsStarter() {
		flow.Signal(t.starter)
	}
}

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

// materialize begins a turn, when all that the factories hold is committed, and reports whether any had room.
func (t *turn) materialize() (busy bool, _ error) {
	for _, want := range t.queue.Wants() {
		latent, err := t.store.Latent(want)
		if err != nil {
			return false, err
		}
		t.apply(command{urgent: true, run: func(t *turn) {
			t.queue.Materialize(t.now, want, latent)
			t.queue.Tick(t.now) // since no alarm is heard while this goes on
		}})
		// Others get a turn's room and time on top, or they would wait until the factories were empty.
		t.made, t.closes, busy = t.queue.Pending(), time.Now().Add(longestTurn), true
	}
	return busy, nil
}

// keepStarter has the master run the starter once there is work for it.
func (s *schedd) keepStarter(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.writer.starter:
		}
		conn, err := wire.Dial(s.env.Dirs.Socket(layout.Master))
		if err != nil {
			return err
		}
		_, err = wire.NewMasterClient(conn).StartStarter(ctx, &wire.Empty{})
		conn.Close()
		if err == nil {
			return nil // the master starts it again whenever it ends
		}
		s.env.Logger.Error("local jobs wait, since the starter does not run", "error", err)
		flow.Pause(ctx, time.Second)
		flow.Signal(s.writer.starter)
	}
}
