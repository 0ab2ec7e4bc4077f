package schedd

import (
	"cmp"
	"context"
	"crypto/rand"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An upload is the files that come with a submit. They are in place and synced before its jobs commit.
type upload struct {
	name    string
	channel delegate.Channel
	answer  func() (*wire.TaskReply, error)
	placed  []job.ID
}

func (sub *submission) takeFiles(ctx context.Context, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if sub.upload == nil {
		user, err := sub.accountOf(sub.owner)
		u := &upload{name: "incoming." + rand.Text()}
		if err = cmp.Or(err, sub.spool.Open(ctx, sub.owner)); err == nil {
			task := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_UNPACK, Dir: sub.spool.Area(sub.owner), Names: []string{u.name}}
			u.channel, u.answer, err = sub.files.Over(ctx, user, spoolTask(task), nil)
		}
		if err != nil {
			return sub.refuseFiles(err)
		}
		sub.upload = u
	}
	if _, err := sub.upload.channel.Write(data); err != nil {
		_, cause := succeeded(sub.upload.answer())
		return sub.refuseFiles(cmp.Or(cause, err))
	}
	return nil
}

func (sub *submission) refuseFiles(err error) error {
	return status.Errorf(codes.FailedPrecondition, "nothing was queued, since the schedd cannot keep the jobs' files in %s: %v", sub.env.Dirs.Spool, err)
}

func (sub *submission) placeFiles(ctx context.Context) error {
	u := sub.upload
	if u == nil {
		return nil
	}
	_ = u.channel.CloseWrite() // the answer says what went wrong
	if _, err := succeeded(u.answer()); err != nil {
		return sub.refuseFiles(err)
	}
	names, clusters := []string{u.name}, []int{}
	for _, cluster := range sub.clusters {
		names, clusters = append(names, spool.ClusterDir(cluster.ID)), append(clusters, cluster.ID)
		u.placed = append(u.placed, job.ID{Cluster: cluster.ID, Proc: job.AllProcs})
	}
	err := sub.spool.Open(ctx, sub.owner, clusters...)
	if err == nil {
		_, err = sub.inSpool(context.WithoutCancel(ctx), sub.owner, &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_PLACE, Dir: sub.spool.Area(sub.owner), Names: names})
	}
	if err != nil {
		return sub.refuseFiles(err)
	}
	return nil
}

// abandonFiles drops what was uploaded, unless its jobs have committed.
func (sub *submission) abandonFiles(ctx context.Context) {
	if u := sub.upload; u != nil {
		u.channel.Close()
		_, _ = u.answer() // it has stopped writing
		sub.spool.Discard(sub.owner, u.name)
		sub.discardUnqueued(ctx, sub.owner, u.placed...)
	}
}
