package master

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// settlePatience is how long a tool waits to see its order carried out. The order stands after that.
const settlePatience = 2 * time.Second

// An order is the arguments of a command to turn on, turn off or restart.
type order struct {
	role  string   // as DAEMON_LIST has it, or "" for all
	names []string // the daemons that it stands for
	way
}

// whole reports whether the order is for the master and all its daemons.
func (o order) whole() bool { return o.role == "" || o.role == "MASTER" }

// A way is how some daemons are to stop.
type way struct {
	manner  daemon.Manner
	force   bool // even if they have been told to be peaceful
	drained bool // but for the startd, whose drain sees to its jobs
	untilOn bool // one that is turned on again before its turn is spared
}

// A departure is the master's own end.
type departure struct {
	restart bool
	on, off []string // the roles that stay so after a restart
}

// keepOff has an order that comes while a restart waits for jobs outlast the restart. There may be no departure.
func (d *departure) keepOff(role string) {
	if d != nil {
		d.off = append(d.off, role)
	}
}

func (m *master) orderOf(command *wire.Command) (order, error) {
	o := order{role: strings.ToUpper(command.Arguments["daemon"]), names: m.listed()}
	manner, force := strings.CutPrefix(command.Arguments["manner"], "force-")
	o.manner, o.force = daemon.MannerNamed(manner), force
	o.drained = manner == "drain"
	switch name := layout.DaemonFor(o.role); {
	case o.whole():
	case !slices.Contains(o.names, name):
		return o, fmt.Errorf("the DAEMON_LIST of %s has no %.40s", m.env.Host, o.role)
	default:
		o.names = []string{name}
	}
	return o, nil
}

// drain has the startd drain, if an order asks for that and concerns it.
func (m *master) drain(ctx context.Context, o order, command *wire.Command) error {
	line, _ := m.lineTo(layout.Startd) // without one there is nothing to drain
	if !o.drained || line == nil || !slices.Contains(o.names, layout.Startd) {
		return nil
	}
	answer, err := line.Ask(ctx, &wire.Command{Verb: wire.VerbDrain, Arguments: command.Arguments, Sender: command.Sender})
	if answer.GetFailure() != "" {
		return errors.New("the startd cannot be drained: " + answer.Failure)
	}
	return err
}

// settle carries out an order, and waits a little for the channel that it returns. An order that would cut off the
// answer on its way through the manager is put off until the answer has arrived.
func (m *master) settle(ctx context.Context, command *wire.Command, cutsOff bool, act func() <-chan struct{}) (notes []string) {
	if cutsOff && command.Sender.Relayed {
		context.AfterFunc(ctx, func() { act() })
		return nil
	}
	select {
	case <-act():
	case <-m.stopped:
	case <-time.After(settlePatience):
		return []string{"a daemon of " + m.env.Host + " is still stopping, and may be waiting for its jobs; -fast would not wait"}
	}
	return nil
}

func (m *master) on(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	o, err := m.orderOf(command)
	if err != nil {
		return nil, err
	}
	var missing, stale, notes []string
	m.change(func() {
		missing = slices.DeleteFunc(slices.Clone(o.names), func(name string) bool { return m.wanted[name] })
		if m.leaving != nil {
			err = errors.New("the master is stopping")
		}
		if slices.Contains(missing, layout.Schedd) && m.children[layout.Starter] == nil {
			stale = []string{layout.Starter}
		}
		for _, name := range o.names {
			if c := m.children[name]; c != nil && c.manner != 0 {
				notes = append(notes, fmt.Sprintf("the %s of %s is still stopping, and starts again once it has; `condor_restart -fast -%[1]s` would not wait for its jobs",
					layout.Role(name), m.env.Host))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if o.whole() || o.role == negotiator {
		m.negotiate(ctx, command, false)
	}
	answer := &wire.Answer{Notes: append(notes, m.refresh(append(stale, missing...))...)}
	m.want(missing, true)
	return answer, m.awaitStart(missing)
}

// awaitStart returns why a daemon that has just been started does not serve, if that shows soon.
func (m *master) awaitStart(names []string) (failure error) {
	patience, cancel := context.WithTimeout(context.Background(), settlePatience)
	defer cancel()
	for _, name := range names {
		m.roster.Lock()
		c := m.children[name]
		starting := c != nil && c.manner == 0 && !c.serving
		m.roster.Unlock()
		if !starting {
			continue
		}
		select {
		case err := <-c.started:
			failure = errors.Join(failure, err)
		case <-patience.Done():
		}
	}
	return failure
}

// negotiate turns the making of matches off or on, which leaves the rest of the manager as it is.
func (m *master) negotiate(ctx context.Context, cause *wire.Command, off bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), preparePatience)
	defer cancel()
	wait := func() (*wire.Answer, error) { return nil, daemon.ErrGone }
	m.change(func() {
		if off {
			m.leaving.keepOff(negotiator)
		}
		changes := m.negotiatorOff != off
		m.negotiatorOff = off
		if c := m.children[layout.Manager]; changes && c != nil && c.line != nil {
			sender := &wire.Sender{User: cause.Sender.User, Judged: true}
			wait = c.line.Begin(ctx, &wire.Command{Verb: wire.VerbNegotiate, Arguments: m.negotiation(), Sender: sender})
		}
	})
	_, _ = wait() // a manager that does not answer is told when it starts again
}

func (m *master) off(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	o, err := m.orderOf(command)
	if err == nil && o.role != negotiator {
		err = m.drain(ctx, o, command)
	}
	switch {
	case err != nil:
		return nil, err
	case o.role == negotiator:
		m.negotiate(ctx, command, true)
		return &wire.Answer{}, nil
	case o.role == "MASTER":
		_ = os.Remove(m.env.Dirs.OnDemand()) // or the next tool would bring it back; mostly there is none
		return &wire.Answer{Notes: m.settle(ctx, command, true, func() <-chan struct{} { return m.leave(&departure{}, o.way) })}, nil
	case o.role == "":
		o.names = append(o.names, layout.Starter)
	}
	o.untilOn = true
	return &wire.Answer{Notes: m.settle(ctx, command, slices.Contains(o.names, layout.Manager), func() <-chan struct{} {
		m.want(o.names, false)
		return m.halt(o.names, o.way)
	})}, nil
}

func (m *master) restart(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	o, err := m.orderOf(command)
	if err != nil {
		return nil, err
	}
	answer := &wire.Answer{}
	if !o.whole() {
		answer.Notes = m.refresh(o.names)
	} else if _, answer.Notes, err = m.successor(); err != nil {
		return nil, fmt.Errorf("nothing is restarted, since the configuration is refused:\n%w", err)
	}
	if err := m.drain(ctx, o, command); err != nil {
		return nil, err
	}
	if o.whole() {
		answer.Notes = append(answer.Notes, m.settle(ctx, command, true, func() <-chan struct{} { return m.leave(&departure{restart: true}, o.way) })...)
		return answer, nil
	}
	answer.Notes = append(answer.Notes, m.settle(ctx, command, o.names[0] == layout.Manager, func() <-chan struct{} {
		m.change(func() { m.negotiatorOff = m.negotiatorOff && o.role != negotiator })
		defer m.want(o.names, true)
		return m.halt(o.names, o.way)
	})...)
	return answer, m.awaitStart(o.names)
}

// leave stops every daemon, and then the master. Until then a later departure may take this one's place.
func (m *master) leave(d *departure, how way) <-chan struct{} {
	m.change(func() { m.leaving = d })
	halted, left := m.halt(stopOrder, how), make(chan struct{})
	go func() {
		defer close(left)
		<-halted
		cause, next := errors.New("turned off"), &Succession{Installed: m.binary.installed}
		var err error
		if d.restart { // the files may have changed while the jobs ended
			next.Program, _, err = m.successor()
			cause = next
		}
		m.change(func() {
			next.On, next.Off = d.on, d.off
			switch {
			case m.leaving != d:
			case err != nil:
				m.logger.Error("the configuration is refused, so the daemons start again with the old one", "error", err)
				m.leaving = nil
			default:
				m.end(cause)
			}
		})
	}()
	return left
}
