package master

import (
	"context"
	"os"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const negotiator = "NEGOTIATOR"

// change alters the roster, and then starts each daemon that is wanted and has no process.
func (m *master) change(alter func()) {
	m.roster.Lock()
	defer m.roster.Unlock()
	alter()
	for _, name := range slices.Backward(stopOrder) {
		if m.wanted[name] && m.children[name] == nil && m.leaving == nil {
			m.supervise(name)
		}
	}
	m.env.Post(m.readiness(), nil)
}

// listed returns the daemons of DAEMON_LIST.
func (m *master) listed() []string {
	return slices.DeleteFunc(slices.Clone(stopOrder), func(name string) bool { return !layout.Runs(m.env.Current(), name) })
}

// begin starts the daemons of DAEMON_LIST that are to run.
func (m *master) begin(inherited Succession) (first []*child) {
	m.change(func() {
		m.negotiatorOff = slices.Contains(inherited.Off, negotiator)
		for _, name := range m.listed() {
			role := layout.Subsystem(name)
			if (m.settings.Load().startsDaemons || slices.Contains(inherited.On, role)) && !slices.Contains(inherited.Off, role) {
				m.wanted[name], first = true, append(first, m.supervise(name))
			}
		}
	})
	return first
}

// switches returns the roles that are turned on, and off. It is called with the roster locked.
func (m *master) switches() (on, off []string) {
	for _, name := range m.listed() {
		if m.wanted[name] {
			on = append(on, layout.Subsystem(name))
		} else {
			off = append(off, layout.Subsystem(name))
		}
	}
	if m.negotiatorOff {
		off = append(off, negotiator)
	}
	return on, off
}

// want turns daemons on, or has them stay off once they have stopped.
func (m *master) want(names []string, wanted bool) {
	m.change(func() {
		for _, name := range names {
			if m.wanted[name] = wanted; !wanted {
				m.leaving.keepOff(layout.Subsystem(name))
			} else if name == layout.Schedd {
				m.wanted[layout.Starter] = m.starterAsked
			}
		}
	})
}

// negotiation returns the arguments that tell the manager whether to make matches. It is called with the roster locked.
func (m *master) negotiation() map[string]string {
	if m.negotiatorOff {
		return map[string]string{"negotiator": wire.VerbOff}
	}
	return map[string]string{"negotiator": wire.VerbOn}
}

// halt stops the present processes of some daemons, one after the other. Those that are still wanted start again.
func (m *master) halt(names []string, how way) (done <-chan struct{}) {
	order := stopOrder
	switch how.manner { // the workflows that local jobs run go on for as long as the other jobs may
	case daemon.Graceful:
		order = []string{layout.Startd, layout.Starter, layout.Schedd, layout.Manager}
	case daemon.Peaceful:
		order = []string{layout.Startd, layout.Schedd, layout.Starter, layout.Manager}
	}
	var children []*child
	m.change(func() {
		for _, name := range order {
			if c := m.children[name]; c != nil && slices.Contains(names, name) {
				children = append(children, c)
			}
		}
	})
	halted := make(chan struct{})
	go func() {
		defer close(halted)
		for _, c := range children {
			if c.stop(how) {
				<-c.ended
			}
		}
	}()
	return halted
}

// lineTo returns the line to a daemon, or an error that tells a tool whether to try again.
func (m *master) lineTo(name string) (*daemon.Line, error) {
	m.roster.Lock()
	defer m.roster.Unlock()
	role := layout.Role(name)
	switch c := m.children[name]; {
	case c != nil && c.line != nil:
		return c.line, nil
	case m.wanted[name]:
		return nil, status.Errorf(codes.Unavailable, "the %s is starting", role)
	case !layout.Runs(m.env.Current(), name):
		return nil, status.Errorf(codes.FailedPrecondition, "this machine's DAEMON_LIST has no %.40s; name another machine", role)
	}
	return nil, status.Errorf(codes.FailedPrecondition, "this machine's %s is turned off; start it with `condor_on -%[1]s`", role)
}

// readiness returns the daemons' states in HTCondor's words. It is called with the roster locked.
func (m *master) readiness() job.Packed {
	var ad job.Changes
	counts := map[string]int64{"Alive": 1} // the master
	note := func(role, name, state string, pid int) {
		counts[state]++
		ad.Text(role, state)
		ad.Int(role+"_PID", int64(pid))
		if pid != 0 {
			ad.Text(role+"_Addr", m.env.Address(name))
		}
	}
	for _, name := range m.listed() {
		state, pid := "Hold", 0
		if c := m.children[name]; c != nil && c.serving {
			state, pid = "Alive", c.pid
		} else if c != nil || m.wanted[name] {
			state = "Startup"
		}
		note(layout.Subsystem(name), name, state, pid)
		if name == layout.Manager && m.negotiatorOff {
			note(negotiator, name, "Hold", 0)
		} else if name == layout.Manager {
			note(negotiator, name, state, pid)
		}
	}
	ad.Bool("IsReady", counts["Startup"] == 0 && m.leaving == nil)
	ad.Int("NumDaemons", counts["Alive"]+counts["Startup"]+counts["Hold"])
	for _, state := range []string{"Alive", "Startup", "Hold", "Dead", "Hung"} {
		ad.Int("Num"+state, counts[state])
	}
	return ad.Packed()
}

func (m *master) tellReadiness(context.Context, *wire.Command) (*wire.Answer, error) {
	var own job.Changes
	own.Text("MASTER", "Alive")
	own.Text("MASTER_Addr", m.env.Address(layout.Master))
	own.Int("MASTER_PID", int64(os.Getpid()))
	own.Int("MASTER_PPID", int64(os.Getppid()))
	m.roster.Lock()
	defer m.roster.Unlock()
	return &wire.Answer{Result: []byte(m.readiness().With(&own))}, nil
}
