package startd

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/reporter"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A link carries out what the book for one schedd decides. It lasts while there is a connection, or anything to keep.
type link struct {
	*startd
	schedd *wire.ScheddAddress
	book   *claims.Book
	runs   map[*claims.Run]*run          // that have not finished
	visits map[uint64]context.CancelFunc // by the number that the schedd gave
	end    context.CancelFunc
	alarm  *time.Timer
	due    time.Duration // what that is set for

	// While there is a connection:
	claims  wire.ClaimsClient
	attach  wire.AttachClient
	reports *reporter.Reporter
}

func now() claims.Moment { return claims.Moment{Wall: time.Now(), Up: process.Uptime()} }

// keyOf tells schedds apart, even one that has taken the name of another that was revoked.
func keyOf(schedd *wire.ScheddAddress) string { return schedd.GetMember() + " " + schedd.GetName() }

// isLocal reports whether the schedd of a link, or of a run, is on this machine. See [startd.believed].
func isLocal(schedd *wire.ScheddAddress) bool { return schedd.GetSocket() != "" }

// believed returns an address without its socket, unless that can be one of this machine's. A schedd that has one is met
// with this process's own rights, and its runs have no lease, so a manager elsewhere may not name it.
func (s *startd) believed(schedd *wire.ScheddAddress) *wire.ScheddAddress {
	if !isLocal(schedd) || s.starter || layout.Runs(s.env.Config, layout.Manager) {
		return schedd
	}
	schedd = proto.CloneOf(schedd)
	schedd.Socket = ""
	return schedd
}

// drop stops all work for a schedd that has been revoked. It is called with the lock held.
func (l *link) drop() {
	delete(l.links, keyOf(l.schedd))
	l.end()
	l.claims, l.reports = nil, nil
	l.book.Lost(now())
	l.book.Close("Its access point was revoked")
	l.act()
}

// takeLeave tells a revoked guest when its jobs are dead, so that they need not wait for their leases to run in another pool.
// It is a greeting with no run in it, and nothing that comes back is obeyed. If it fails, the leases remain.
func (l *link) takeLeave() {
	const patience = 20 * time.Second
	if l.await(l.ctx, func() bool { return len(l.runs) == 0 }) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	conn, err := l.dial(ctx, l.schedd) // which no longer changes
	if err != nil {
		return
	}
	defer conn.Close()
	stream, err := wire.NewClaimsClient(conn).Work(ctx)
	if err == nil {
		err = stream.Send(&wire.Reports{Reports: []*wire.Report{{Report: &wire.Report_Hello{Hello: &wire.Hello{}}}, {Report: &wire.Report_Ping{Ping: 1}}}})
	}
	if err == nil {
		_, _ = stream.Recv() // the answer to the ping, which comes once the queue has taken note
	}
}

// linkTo returns the link to a schedd, which it makes if there is none. It is called with the lock held.
func (s *startd) linkTo(schedd *wire.ScheddAddress) *link {
	schedd = s.believed(schedd)
	name, key := schedd.GetName(), keyOf(schedd)
	if l := s.links[key]; l != nil {
		l.schedd = schedd
		return l
	}
	l := &link{startd: s, schedd: schedd, book: claims.New(s.machine, name, s.gov.claimWorklife), runs: map[*claims.Run]*run{}, visits: map[uint64]context.CancelFunc{}}
	l.book.Unbounded = s.starter
	l.alarm = time.AfterFunc(time.Hour, func() { l.update(func() { l.due = 0; l.book.Tick(now()) }) })
	if s.links[key] = l; s.stopping {
		l.book.Close("")
	}
	var ctx context.Context
	ctx, l.end = context.WithCancel(s.ctx)
	go flow.Redial(ctx, l.session, func(err error) {
		l.update(func() {
			if l.claims != nil || l.book.Empty() {
				s.env.Logger.Warn("no connection to a schedd", "schedd", name, "running", len(l.runs), "why", err)
			}
			l.claims, l.reports = nil, nil
			if l.book.Lost(now()); l.book.Empty() && !s.starter {
				delete(s.links, key)
				l.end()
			}
		})
	})
	return l
}

// booksEmpty reports whether no schedd has a run here, or a result. It is called with the lock held.
func (s *startd) booksEmpty() bool {
	for _, l := range s.links {
		if !l.book.Empty() {
			return false
		}
	}
	return true
}

// update changes the book under the lock, and acts on what it decides.
func (l *link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.act()
}

// act carries out what the book has decided. It is called with the lock held.
func (l *link) act() {
	effects := l.book.Take()
	if len(effects.Reports) > 0 {
		l.reports.Send(effects.Reports)
	}
	for _, ordered := range effects.Launch {
		r := newRun(l, ordered)
		l.runs[ordered] = r
		began := time.Now()
		r.lodge(began)
		l.running.Go(func() {
			finished := r.execute()
			l.update(func() {
				delete(l.runs, ordered)
				r.depart(finished)
				if l.reports != nil {
					l.reports.Ran(time.Since(began))
				}
				l.book.Finish(now(), ordered, finished)
			})
		})
	}
	for _, stop := range effects.Stop {
		l.runs[stop.Run].stop(stop, l.grace)
	}
	for _, steer := range effects.Steer {
		l.runs[steer.Run].steer(steer)
	}
	if effects.Resized {
		flow.Signal(l.urgent)
	} else if effects.Changed {
		flow.Signal(l.routine)
	}
	if due := l.book.NextTick(); due != 0 && due != l.due {
		l.due = due
		l.alarm.Reset(due - process.Uptime())
	}
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

func (l *link) session(ctx context.Context) error {
	l.mu.Lock()
	schedd := l.schedd
	l.mu.Unlock()
	l.expectJobs()
	conn, err := l.dial(ctx, schedd)
	if err != nil {
		return err
	}
	defer conn.Close()
	client, reports := wire.NewClaimsClient(conn), reporter.New(isLocal(schedd))
	stream, err := client.Work(ctx)
	if err != nil {
		return err
	}
	if header, _ := stream.Header(); header == nil {
		_, err := stream.Recv()
		return err
	}
	l.update(func() {
		if ctx.Err() == nil { // or it has just been dropped
			l.claims, l.attach, l.reports = client, wire.NewAttachClient(conn), reports
			l.book.Connected(now(), isLocal(schedd))
		}
	})
	return flow.Converse(ctx, stream.Recv, l.obey, reports.Mailbox, wire.InBatches(func(batch []*wire.Report) error {
		_ = stream.Send(&wire.Reports{Reports: batch}) // if it fails, Recv says why
		return nil
	}))
}

func (l *link) dial(ctx context.Context, schedd *wire.ScheddAddress) (*grpc.ClientConn, error) {
	if l.starter {
		return wire.DialAsStarter(schedd.Socket)
	}
	if isLocal(schedd) {
		return wire.Dial(schedd.Socket)
	}
	membership, err := l.env.Keeper.Current()
	if err != nil {
		return nil, err
	}
	return wire.DialAs(ctx, membership, wire.Target{
		Addresses: schedd.GetAddresses(), Relay: wire.RelayTo(l.uplink.Manager, schedd.GetName()),
		Role: schedd.Role(), Member: schedd.GetMember(),
	})
}

func (l *link) obey(orders *wire.Orders) (err error) {
	l.update(func() {
		for i := 0; i < len(orders.Orders) && err == nil && l.claims != nil; i++ {
			l.attend(orders.Orders[i])
			err = l.book.Obey(now(), orders.Orders[i])
		}
	})
	return err
}
