package startd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A link is all that this machine holds for one schedd. It lasts while there is a connection or anything to keep.
type link struct {
	*startd
	schedd *wire.ScheddAddress
	claims map[uint64]*claim
	runs   map[runKey]*run // until the schedd has acknowledged their end

	reports   *wire.Mailbox[*wire.Report] // nil while there is no connection
	unbrought []*wire.Granted             // for the next connection
	renewed   time.Duration               // the latest moment at which the schedd is known to have counted on this link
	pinged    time.Duration
	watch     *time.Timer
	watchAt   time.Duration // when that fires, or 0
}

type claim struct {
	*slots.Claim
	run     *run
	cluster *classad.Ad   // of its latest run
	offered time.Duration // when the schedd was last told that it is free
}

type runKey struct {
	job     int64
	attempt int32
}

func keyOf(id *wire.RunId) runKey { return runKey{id.GetJob(), id.GetAttempt()} }

// linkTo returns the link to a schedd, which it makes if there is none.
func (s *startd) linkTo(schedd *wire.ScheddAddress) *link {
	if l := s.links[schedd.GetName()]; l != nil {
		l.schedd = schedd
		return l
	}
	l := &link{startd: s, schedd: schedd, claims: map[uint64]*claim{}, runs: map[runKey]*run{}}
	s.links[schedd.GetName()] = l
	ctx, end := context.WithCancel(s.ctx)
	go wire.Redial(ctx, l.session, func(err error) {
		if !l.lost(err) {
			end()
		}
	})
	return l
}

func (l *link) session(ctx context.Context) error {
	l.mu.Lock()
	address := l.schedd.GetAddress()
	l.mu.Unlock()
	conn, err := wire.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	group, ctx := errgroup.WithContext(ctx)
	stream, err := wire.NewClaimsClient(conn).Work(ctx)
	if err != nil {
		return err
	}
	reports := l.greet()
	group.Go(func() error {
		return reports.Drain(ctx, func(list []*wire.Report) error {
			for batch := range wire.Batches(list) {
				if err := stream.Send(&wire.Reports{Reports: batch}); err != nil {
					return err
				}
			}
			return nil
		})
	})
	group.Go(func() error {
		for {
			orders, err := stream.Recv()
			if err == nil {
				err = l.obey(orders.Orders)
			}
			if err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

// greet opens a connection by restating all that the schedd may have missed.
func (l *link) greet() *wire.Mailbox[*wire.Report] {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reports = wire.NewMailbox[*wire.Report]()
	hello := &wire.Hello{Name: l.machine.Name(), Machine: string(l.machine.Ad())}
	var known []*wire.Report
	for _, r := range l.runs {
		held := &wire.HeldRun{Run: r.id}
		if r.claim != nil {
			held.Claim, hello.Claims = r.claim.ID, append(hello.Claims, r.claim.Message())
		}
		hello.Runs = append(hello.Runs, held)
		known = append(known, r.reported...)
	}
	l.report(&wire.Report{Report: &wire.Report_Hello{Hello: hello}})
	l.reports.Put(known...)
	l.ping()
	for _, granted := range l.unbrought {
		l.bring(granted)
	}
	l.unbrought = nil
	return l.reports
}

// lost gives back the claims that run nothing, and reports whether anything is left to reconnect for.
func (l *link) lost(err error) (needed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reports != nil {
		l.env.Logger.Warn("lost a schedd", "schedd", l.schedd.GetName(), "runs", len(l.runs), "error", err)
	}
	l.reports, l.unbrought = nil, nil
	for _, c := range l.claims {
		if c.run == nil {
			l.release(c)
		}
	}
	if len(l.runs) == 0 {
		delete(l.links, l.schedd.GetName())
	}
	wire.Signal(l.acknowledged)
	return len(l.runs) > 0
}

// The rest is called with the lock held, but for obey.

func (l *link) report(report *wire.Report) {
	if l.reports != nil {
		l.reports.Put(report)
	}
}

func (l *link) bring(granted *wire.Granted) {
	if l.reports == nil {
		l.unbrought = append(l.unbrought, granted)
		return
	}
	l.report(&wire.Report{Report: &wire.Report_Granted{Granted: granted}})
}

func (l *link) release(c *claim) {
	delete(l.claims, c.ID)
	l.machine.Release(c.Claim)
	wire.Signal(l.urgent)
}

func (l *link) obey(orders []*wire.Order) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, order := range orders {
		switch order := order.Order.(type) {
		case *wire.Order_Start:
			if err := l.start(order.Start); err != nil {
				return fmt.Errorf("start job %v: %w", job.FromKey(order.Start.Run.GetJob()), err)
			}
		case *wire.Order_Stop:
			l.stop(order.Stop)
		case *wire.Order_Ack:
			if r := l.runs[keyOf(order.Ack)]; r != nil && r.claim == nil {
				delete(l.runs, keyOf(order.Ack))
				wire.Signal(l.acknowledged)
			}
		case *wire.Order_Release:
			if c := l.claims[order.Release]; c != nil && c.run == nil {
				l.release(c)
			}
		case *wire.Order_Pong:
			l.renewed = max(l.renewed, time.Duration(order.Pong))
		}
	}
	return nil
}

func (l *link) start(order *wire.Start) (err error) {
	c := l.claims[order.Claim]
	if c == nil || c.run != nil || l.runs[keyOf(order.Run)] != nil {
		return errors.New("the claim is not free")
	}
	if order.Cluster != "" {
		if c.cluster, err = job.Packed(order.Cluster).Unpack(nil); err != nil {
			return err
		}
	}
	ad, err := job.Packed(order.Own).Unpack(c.cluster)
	if err != nil {
		return err
	}
	r, now := newRun(l, c, order.Run, ad), time.Now()
	l.runs[keyOf(order.Run)], c.run = r, r
	if l.stopping || !match.Fits(ad, c.Ad, now) {
		c.Recalled = true
		l.finish(r, &wire.Finished{Interruption: "The machine no longer accepts the job"})
		return nil
	}
	l.machine.Occupy(now, c.Claim, job.Of(ad))
	wire.Signal(l.routine)
	l.watchLease(r)
	l.running.Go(func() {
		finished := r.execute()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.finish(r, finished)
	})
	return nil
}

func (l *link) stop(order *wire.Stop) {
	r := l.runs[keyOf(order.Run)]
	if r == nil {
		return
	}
	r.becomes.Store(order.Status)
	if order.Now {
		r.stop("", 0)
	} else {
		r.stop("", r.grace)
	}
}

func (l *link) finish(r *run, finished *wire.Finished) {
	c, now := r.claim, time.Now()
	c.run, r.claim, c.offered = nil, nil, process.Uptime()
	expired := l.claimWorklife >= 0 && c.Age(now) >= l.claimWorklife
	if finished.ClaimEnded = c.Recalled || expired || l.stopping || l.reports == nil; finished.ClaimEnded {
		l.release(c)
	} else {
		l.machine.Rest(now, c.Claim)
		wire.Signal(l.routine)
	}
	finished.Run = r.id
	r.tell(&wire.Report{Report: &wire.Report_Finished{Finished: finished}})
}
