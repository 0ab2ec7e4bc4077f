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

// An upload is the files that come with a submit, or after it. They are in place and synced before the commit that lets its jobs run.
type upload struct {
	name    string
	channel delegate.Channel
	answer  func() (*wire.TaskReply, error)
	placed  []job.ID
}

func (s *schedd) beginUpload(ctx context.Context, owner string) (*upload, error) {
	user, err := s.accountOf(owner)
	if err = cmp.Or(err, s.spool.Open(ctx, owner)); err != nil {
		return nil, err
	}
	u := &upload{name: "incoming." + rand.Text()}
	task := &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_UNPACK, Dir: s.spool.Area(owner), Names: []string{u.name}}
	if u.channel, u.answer, err = s.files.Over(ctx, user, spoolTask(task), nil); err != nil {
		return nil, err
	}
	return u, nil
}

func (u *upload) Write(data []byte) (int, error) {
	n, err := u.channel.Write(data)
	if err != nil {
		_, cause := succeeded(u.answer())
		err = cmp.Or(cause, err)
	}
	return n, err
}

// finish returns when all that was written is synced.
func (u *upload) finish() error {
	_ = u.channel.CloseWrite() // the answer says what went wrong
	_, err := succeeded(u.answer())
	return err
}

// dropUpload removes what has not been placed.
func (s *schedd) dropUpload(ctx context.Context, owner string, u *upload) {
	u.channel.Close()
	_, _ = u.answer() // it has stopped writing
	s.spool.Discard(owner, u.name)
	s.discardUnqueued(ctx, owner, u.placed...)
}

func (sub *submission) takeFiles(ctx context.Context, data []byte) (err error) {
	if len(data) == 0 {
		return nil
	}
	if sub.upload == nil {
		if sub.upload, err = sub.beginUpload(ctx, sub.owner); err != nil {
			return sub.refuseFiles(err)
		}
	}
	if _, err := sub.upload.Write(data); err != nil {
		return sub.refuseFiles(err)
	}
	return nil
}

func (sub *submission) refuseFiles(err error) error {
	return status.Errorf(codes.FailedPrecondition, "nothing was queued, since the schedd cannot keep the jobs' files in %s: %v", sub.env.Dirs.Spool, err)
}

// placeFiles readies the spool for the commit.
func (sub *submission) placeFiles(ctx context.Context) error {
	if err := sub.placeUpload(ctx); err != nil {
		return err
	}
	return sub.makeRoomForExpected(ctx)
}

func (sub *submission) placeUpload(ctx context.Context) error {
	u := sub.upload
	if u == nil {
		return nil
	}
	if err := u.finish(); err != nil {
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
	if sub.upload != nil {
		sub.dropUpload(ctx, sub.owner, sub.upload)
	}
	if made := sub.expected.made; made != nil {
		sub.discardUnqueued(ctx, sub.owner, made...)
	}
}
