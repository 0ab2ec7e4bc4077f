package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon/tenure"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// following is what an uplink knows of the leaders of a pool with failover.
type following struct {
	mu    sync.Mutex
	fence tenure.Fence
	lease time.Duration // 0 without failover
	epoch int64

	notice atomic.Pointer[wire.Notice] // what a standby said to the last try, if one did
}

// follow returns once the manager on a connection may be obeyed, and calls drop when it no longer may. A connection has
// one epoch and an uplink one connection, so no grant, recall or guidance gets past this from a leader that has been succeeded.
func (u *Uplink) follow(ctx context.Context, conn *grpc.ClientConn, drop context.CancelCauseFunc) error {
	beats, err := wire.NewLeaderClient(conn).Follow(ctx, &wire.Empty{})
	if err != nil {
		return err
	}
	switch err := u.hearBeat(ctx, beats, drop); {
	// A manager that is older than failover denies the call. If the denial has another cause, the next call meets that too.
	case errors.Is(err, io.EOF), status.Code(err) == codes.PermissionDenied:
		return nil
	case err != nil:
		return err
	}
	go func() {
		for ctx.Err() == nil {
			if err := u.hearBeat(ctx, beats, drop); err != nil {
				drop(err)
			}
		}
	}()
	return nil
}

func (u *Uplink) hearBeat(ctx context.Context, beats grpc.ServerStreamingClient[wire.Beat], drop context.CancelCauseFunc) error {
	f := &u.following
	f.mu.Lock()
	defer f.mu.Unlock()
	if lease := f.lease; lease > 0 {
		defer time.AfterFunc(lease, func() { drop(fmt.Errorf("the leading manager has been silent for %v", lease)) }).Stop()
	}
	beat, err := beats.Recv()
	if errors.Is(err, io.EOF) {
		f.lease = 0
	}
	if err != nil {
		return err
	}
	f.lease = time.Duration(beat.LeaseSeconds) * time.Second
	if later, ok := f.fence.Admit(process.Uptime(), beat.Epoch, f.lease); !ok {
		return fmt.Errorf("the manager has the epoch %d, and is refused since one with the epoch %d has led", beat.Epoch, later)
	}
	if beat.Epoch != f.epoch {
		f.epoch = beat.Epoch
		u.env.Logger.Info("following a leading manager", "epoch", beat.Epoch)
	}
	if err := CheckAddresses(beat.Managers); err != nil {
		u.env.Logger.Warn("the addresses of the pool's managers are refused", "why", err)
	} else if len(beat.Managers) > 0 {
		go u.learn(context.WithoutCancel(ctx), beat.Managers) // a slow disk must not pass for a silent leader
	}
	return nil
}

// learn writes down where the candidates are, for when this machine starts while the one that invited it is down.
func (u *Uplink) learn(ctx context.Context, managers []string) {
	turn, err := process.Lock(ctx, u.env.Dirs.LockFile(u.lock), time.Minute)
	if err == nil {
		defer turn.Close()
		err = u.addManagers(managers)
	}
	if err != nil {
		u.env.Logger.Warn("cannot note the addresses of the pool's managers", "error", err)
	}
}

// CheckAddresses bounds a list of addresses that another machine has sent.
func CheckAddresses(addresses []string) error {
	const most, longest = 256, 300
	if len(addresses) > most || slices.ContainsFunc(addresses, func(address string) bool { return len(address) > longest }) {
		return fmt.Errorf("a list of addresses may have at most %d, of %d bytes each", most, longest)
	}
	return nil
}

func (u *Uplink) addManagers(managers []string) error {
	held, err := u.env.Keeper.Current()
	if err != nil {
		return err
	}
	// An invitation may have named a way in that no manager knows of.
	const mostOthers = 8
	others := slices.DeleteFunc(slices.Clone(held.Managers), func(address string) bool { return slices.Contains(managers, address) })
	changed := *held
	if changed.Managers = wire.MergeAddresses(managers, others[max(len(others)-mostOthers, 0):]); slices.Equal(changed.Managers, held.Managers) {
		return nil
	}
	return u.env.Keeper.Save(&changed)
}

func (u *Uplink) outOfReach() error {
	if notice := u.following.notice.Load(); notice != nil {
		return notice
	}
	return errOutOfReach
}

func (f *following) note(failure error) {
	if notice, ok := errors.AsType[wire.Notice](failure); ok {
		f.notice.Store(&notice)
	} else {
		f.notice.Store(nil)
	}
}
