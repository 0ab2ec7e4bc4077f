package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/reporter"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A link carries out what a machine's book for one schedd decides. Its fields are under the machine's lock.
type link struct {
	*machine
	schedd  *wire.ScheddAddress
	book    *claims.Book
	runs    map[*claims.Run]*run // that have not finished
	free    map[uint64]time.Time // since when each claim without a run has been on offer
	exited  map[int64]bool       // the jobs whose exits have not been acknowledged
	due     time.Duration        // of the book's next tick
	reports *reporter.Reporter   // or nil
	served  bool                 // the schedd has answered on this connection
}

var born = time.Now()

func now() claims.Moment {
	wall := time.Now()
	return claims.Moment{Wall: wall, Up: time.Hour + wall.Sub(born)}
}

func (m *machine) linkTo(schedd *wire.ScheddAddress) *link {
	if l := m.links[schedd.GetName()]; l != nil {
		l.schedd = schedd
		return l
	}
	l := &link{
		machine: m, schedd: schedd, book: claims.New(m.slots, schedd.GetName(), claimWorklife),
		runs: map[*claims.Run]*run{}, free: map[uint64]time.Time{}, exited: map[int64]bool{},
	}
	m.links[schedd.GetName()] = l
	m.fleet.links.Add(1)
	ctx, end := context.WithCancel(m.fleet.ctx)
	m.fleet.working.Go(func() {
		defer end()
		flow.Redial(ctx, l.session, func(err error) {
			l.update(func() {
				if l.lost(err); l.book.Empty() {
					delete(m.links, schedd.GetName())
					m.fleet.links.Add(-1)
					end()
				}
			})
		})
	})
	return l
}

func (l *link) lost(err error) {
	if l.served {
		l.fleet.served.Add(-1)
		l.fleet.noteLoss(fmt.Errorf("the schedd: %w", err))
	}
	l.reports, l.served = nil, false
	clear(l.free)
	l.book.Lost(now())
}

func (l *link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.act()
}

func (l *link) act() {
	for more := true; more; {
		effects := l.book.Take()
		for _, report := range effects.Reports {
			for _, claim := range report.GetGranted().GetClaims() {
				l.free[claim.Id] = time.Now()
			}
		}
		if len(effects.Reports) > 0 {
			l.reports.Send(effects.Reports)
		}
		if effects.Resized {
			flow.Signal(l.changed)
		} else if effects.Changed {
			l.remind()
		}
		for _, ordered := range effects.Launch {
			l.launch(ordered)
		}
		for _, stop := range effects.Stop {
			l.runs[stop.Run].stop(stop)
		}
		more = len(effects.Launch)+len(effects.Stop) > 0
	}
	if due := l.book.NextTick(); due != 0 && due != l.due {
		l.due = due
		l.fleet.clock.after(due-now().Up, func() {
			l.update(func() {
				if l.due == due {
					l.due = 0
					l.book.Tick(now())
				}
			})
		})
	}
}

func (l *link) session(ctx context.Context) error {
	l.mu.Lock()
	schedd := l.schedd
	l.mu.Unlock()
	target := wire.Target{Addresses: schedd.GetAddresses(), Role: trust.Access, Member: schedd.GetMember()}
	stream, err := dial(ctx, l.membership, target, wire.Claims_Work_FullMethodName)
	if err == nil {
		err = stream.awaitAnswer()
	}
	if err != nil {
		return err
	}
	reports := reporter.New(false)
	l.update(func() {
		l.reports = reports
		l.book.Connected(now(), false)
	})
	receive := func() (*wire.Orders, error) {
		orders := &wire.Orders{}
		return orders, stream.receive(orders)
	}
	return flow.Converse(ctx, receive, l.obey, reports.Mailbox, wire.InBatches(func(batch []*wire.Report) error {
		return stream.send(&wire.Reports{Reports: batch})
	}))
}

func (l *link) obey(orders *wire.Orders) (err error) {
	l.update(func() {
		moment := now()
		for i := 0; i < len(orders.Orders) && err == nil; i++ {
			l.observe(moment.Wall, orders.Orders[i])
			err = l.book.Obey(moment, orders.Orders[i])
		}
	})
	return err
}

// observe enters an order in the ledger.
func (l *link) observe(now time.Time, order *wire.Order) {
	taken := func(claim uint64) {
		if since, ok := l.free[claim]; ok {
			l.fleet.noteIdle(now.Sub(since))
			delete(l.free, claim)
		}
	}
	switch order := order.Order.(type) {
	case *wire.Order_Start:
		taken(order.Start.Claim)
		abridge(order.Start)
	case *wire.Order_Release:
		taken(order.Release)
	case *wire.Order_Ack:
		if key := order.Ack.GetJob(); l.exited[key] {
			delete(l.exited, key)
			l.fleet.noteAcknowledged(key)
		}
	case *wire.Order_Pong:
		if !l.served {
			l.served = true
			l.fleet.served.Add(1)
		}
	}
}

// abridge leaves of a job's ad what the book and the slots read, since parsing the rest would take time from the daemons.
func abridge(start *wire.Start) {
	read := func(name string) bool {
		switch name {
		case "User", "JobLeaseDuration", "ClusterId", "ProcId", "GlobalJobId", "JobUniverse":
			return true
		}
		return false
	}
	start.Cluster, start.Own = string(job.Packed(start.Cluster).Filter(read)), string(job.Packed(start.Own).Filter(read))
}
