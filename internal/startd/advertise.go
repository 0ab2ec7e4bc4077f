package startd

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// routineDelay is how long the manager may show a slot as running its previous job.
const routineDelay = 50 * time.Millisecond

// advertise keeps the manager told of the slots, and follows its orders.
func (s *startd) advertise(ctx context.Context) error {
	conn, err := wire.Dial(s.env.Dirs.Socket(layout.Manager))
	if err != nil {
		return err
	}
	defer conn.Close()
	// A tool that follows `kuntur up` should see the slots, but a startd must start without its manager too.
	ready := sync.OnceFunc(s.env.Ready)
	time.AfterFunc(time.Second, ready)
	wire.Redial(ctx,
		func(ctx context.Context) error { return s.advertiseTo(ctx, wire.NewManagerClient(conn), ready) },
		func(err error) { s.env.Logger.Warn("lost the manager", "error", err) })
	return nil
}

func (s *startd) advertiseTo(ctx context.Context, manager wire.ManagerClient, sent func()) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := manager.Advertise(ctx, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.lastGrant = 0
	s.mu.Unlock()
	group.Go(func() error {
		for everything := true; ; everything = false {
			s.mu.Lock()
			update := s.machine.Update(everything)
			update.Grant = s.lastGrant
			s.mu.Unlock()
			if err := stream.Send(update); err != nil {
				return err
			}
			sent()
			if !s.awaitChange(ctx) {
				return ctx.Err()
			}
		}
	})
	group.Go(func() error {
		for {
			order, err := stream.Recv()
			if err != nil {
				return err
			}
			s.obey(order)
		}
	})
	return group.Wait()
}

func (s *startd) awaitChange(ctx context.Context) bool {
	select {
	case <-s.urgent:
		return true
	case <-s.routine:
	case <-ctx.Done():
	}
	select {
	case <-s.urgent:
	case <-time.After(routineDelay):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *startd) obey(order *wire.MachineOrder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch order := order.Order.(type) {
	case *wire.MachineOrder_Grant:
		s.grant(order.Grant)
	case *wire.MachineOrder_Contact:
		s.linkTo(order.Contact)
	case *wire.MachineOrder_Recall:
		for _, slot := range order.Recall.Slots {
			s.machine.Recall(slot)
		}
	}
}

// grant carves as many of the claims as the machine still agrees to. The schedd hears even of none,
// so that it can ask again.
func (s *startd) grant(grant *wire.Grant) {
	s.lastGrant = grant.Id
	wire.Signal(s.urgent)
	l, granted := s.linkTo(grant.Schedd), &wire.Granted{Grant: grant.Id, Kind: grant.Kind}
	jobAd, err := job.Packed(grant.Job).Unpack(nil)
	for int64(len(granted.Claims)) < grant.Count && err == nil && !s.stopping {
		carved := s.machine.Carve(time.Now(), jobAd, grant.User, grant.Schedd.GetName())
		if carved == nil {
			break
		}
		l.claims[carved.ID] = &claim{Claim: carved, offered: process.Uptime()}
		granted.Claims = append(granted.Claims, carved.Message())
	}
	l.bring(granted)
}
