package startd

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// advertise keeps the manager told of the slots, and follows its orders.
func (s *startd) advertise(ctx context.Context, manager wire.ManagerClient) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := manager.Advertise(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.lastGrant = 0
	s.mu.Unlock()
	group.Go(func() error {
		var pace slots.Pace
		// If a send fails, Recv says why.
		for everything, sent := true, true; sent && (everything || s.awaitChange(ctx, &pace)); everything = false {
			s.mu.Lock()
			update := s.machine.Update(everything)
			update.Grant, update.Offline = s.lastGrant, string(s.gov.bedroom.offline)
			s.mu.Unlock()
			sent = stream.Send(update) == nil && update.Offline == ""
		}
		return nil
	})
	group.Go(func() error {
		for first := true; ; first = false {
			order, err := stream.Recv()
			if err != nil {
				return err
			}
			if first { // which comes as soon as the manager has the slots
				s.env.Ready()
				s.noteManager(stream.Context())
			}
			if order.GetSleep() != nil {
				return errOffline
			}
			s.obey(order)
		}
	})
	return group.Wait()
}

func (s *startd) awaitChange(ctx context.Context, pace *slots.Pace) bool {
	select {
	case <-s.urgent:
		return true
	case <-s.routine:
	case <-ctx.Done():
	}
	select {
	case <-s.urgent:
	case <-time.After(pace.Delay(time.Now())):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *startd) obey(order *wire.MachineOrder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.gov.bedroom.admits(order) {
		return
	}
	switch order := order.Order.(type) {
	case *wire.MachineOrder_Grant:
		s.lastGrant = order.Grant.Id
		l := s.linkTo(order.Grant.Schedd)
		l.book.Grant(now(), order.Grant)
		l.act()
	case *wire.MachineOrder_Contact:
		s.linkTo(order.Contact)
	case *wire.MachineOrder_Revoked:
		for _, l := range s.links {
			if slices.Contains(order.Revoked.Members, l.schedd.GetMember()) {
				if l.drop(); l.schedd.GetGuest() && !l.book.Empty() {
					go l.takeLeave()
				}
			}
		}
	case *wire.MachineOrder_Recall:
		s.recall(order.Recall)
	}
}
