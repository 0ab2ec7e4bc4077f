package manager

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/election"
	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A candidate is the manager's process in a pool with failover. It stands by until it is elected, and then leads once: when
// that ends so does the process, and the master starts another, so nothing that a deposed leader believed is left.
type candidate struct {
	etcdSettings
	env       daemon.Env
	client    *etcd.Client
	archive   *archive
	exporter  *exporter
	addresses []string
	socket    *gate
	port      *gate

	notices  flow.Latest[wire.Notice]
	link     flow.Latest[link]
	stranded chan trust.Member
}

// A term is a candidate's time as the leader.
type term struct {
	*candidate
	*election.Candidacy
	managers flow.Latest[[]string] // where all the candidates are
}

// leads reports whether the manager may still act. Without failover it always may.
func (m *manager) leads() bool { return m.term == nil || m.term.Holds() }

func runCandidate(ctx context.Context, env daemon.Env, socket net.Listener, exporter *exporter, trigger *trigger) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &candidate{env: env, exporter: exporter, stranded: make(chan trust.Member, 64)}
	if c.etcdSettings, err = readEtcdSettings(env.Config); err != nil {
		return err
	}
	c.client = c.newClient()
	if c.archive, err = openArchive(ctx, c); err != nil {
		return err
	}
	if err := c.open(ctx, socket); err != nil {
		return err
	}
	go func() { stop(c.follow(ctx)) }()
	env.Ready()

	if won := c.campaign(ctx); won != nil {
		defer won.Resign()
		context.AfterFunc(won.Context(), func() {
			stop(fmt.Errorf("this manager no longer leads, and starts again as a standby: %w", context.Cause(won.Context())))
		})
		err = c.lead(ctx, won, trigger)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// open takes the port and the socket for good, so that no caller is turned away while this candidate takes over.
func (c *candidate) open(ctx context.Context, socket net.Listener) error {
	number, free, err := choosePort(c.env, c.archive.port)
	if err != nil {
		return err
	}
	port, err := daemon.Listen(ctx, c.env.ListenHost(), number, free)
	if err != nil {
		return portProblem(err)
	}
	c.addresses, number = wire.Addresses(port), port.Addr().(*net.TCPAddr).Port
	// A name goes on working when an address changes.
	if host, _ := layout.OwnManagerAddress(c.env.Config); layout.IsThisMachine(c.env.Config, host) {
		c.addresses = wire.MergeAddresses([]string{net.JoinHostPort(host, strconv.Itoa(number))}, c.addresses)
	}
	if err := c.archive.notePort(number); err != nil {
		return err
	}
	if err := (selfCertifier{c.env, c.archive.authority, c.addresses}).start(ctx); err != nil {
		return err
	}
	c.tell(wire.Notice{Why: c.env.Host + " has just started"}, 0)
	c.link.Set(link{since: time.Now()})
	c.port = newGate(ctx, port, func(conn net.Conn) { wire.Point(conn, c.env.Keeper, &c.notices, c.noteStranded) })
	refusers := c.newRefusers(ctx)
	c.socket = newGate(ctx, socket, func(conn net.Conn) { c.forward(ctx, conn, c.accountOf, refusers) })
	return nil
}

// tell has callers and the candidate's ad say who leads.
func (c *candidate) tell(notice wire.Notice, epoch int64) {
	c.notices.Set(notice)
	var state job.Changes
	state.Bool("IsLeader", notice.Leader == c.env.Host)
	state.Text("Leader", notice.Leader)
	state.Int("LeaderEpoch", epoch)
	c.env.Post(state.Packed(), nil)
}

// campaign returns when this candidate is elected, or with nil when the context ends.
func (c *candidate) campaign(ctx context.Context) *election.Candidacy {
	const pause = time.Second / 2
	for said := ""; ; {
		won, err := c.standBy(ctx)
		if err == nil || ctx.Err() != nil {
			return won
		}
		if err.Error() != said {
			said = err.Error()
			c.env.Logger.Error("cannot stand for election; trying again", "why", err)
		}
		c.tell(wire.Notice{Why: c.env.Host + " cannot stand for election: " + said}, 0)
		if !flow.Pause(ctx, pause) {
			return nil
		}
	}
}

func (c *candidate) standBy(ctx context.Context) (*election.Candidacy, error) {
	if err := c.archive.check(ctx); err != nil {
		return nil, err
	}
	entry, err := election.Enter(ctx, c.client, c.prefix, election.Candidate{Name: c.env.Host, Addresses: c.addresses}, c.lease)
	if err != nil {
		return nil, err
	}
	waiting, stop := context.WithCancel(entry.Context())
	var copier sync.WaitGroup
	defer copier.Wait()
	defer stop()
	startCopying := sync.OnceFunc(func() { copier.Go(func() { c.archive.keepCopied(waiting) }) })
	for stopPetitioning := func() {}; ; {
		select {
		case leader := <-entry.Leaders:
			if stopPetitioning(); leader.Epoch == entry.Epoch {
				return entry, nil
			}
			c.env.Logger.Info("standing by", "leader", leader.Name, "epoch", leader.Epoch)
			if leader.Name == c.env.Host {
				c.tell(wire.Notice{Why: "the lease of the last manager on " + leader.Name + " has yet to end"}, 0)
			} else {
				c.tell(wire.Notice{Leader: leader.Name, Addresses: leader.Addresses}, leader.Epoch)
			}
			startCopying()
			petitioning, cancel := context.WithCancel(waiting)
			stopPetitioning = cancel
			go c.keepPetitioning(petitioning, entry, leader)
			continue
		case <-waiting.Done():
		case <-ctx.Done():
		}
		err := errors.Join(context.Cause(waiting), ctx.Err())
		entry.Resign()
		return nil, err
	}
}

func (c *candidate) lead(ctx context.Context, won *election.Candidacy, trigger *trigger) error {
	c.tell(wire.Notice{Why: c.env.Host + " is taking over"}, 0)
	env := c.env.With(c.env.Current())
	m := newManager(env, trigger)
	m.term, m.storage = &term{candidate: c, Candidacy: won}, custody{c.archive, won}
	if err := c.archive.takeOver(won); err != nil {
		return err
	}
	return m.serve(ctx, c.socket, c.exporter, func() {
		env.Logger.Info("leading", "epoch", won.Epoch)
		c.socket.open()
		c.port.open()
		c.tell(wire.Notice{Leader: env.Host, Addresses: c.addresses}, won.Epoch)
	})
}
