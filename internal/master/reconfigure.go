package master

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// preparePatience allows for a schedd that is still loading a large queue.
const preparePatience = time.Minute

// commandPatience is for the commands that the files run. No daemon starts while they do.
const commandPatience = 30 * time.Second

// machineKnobs are those that all the daemons must agree on, so that they change only when the master restarts.
var machineKnobs = []string{
	"LOCAL_DIR", "LOG", "SPOOL", "EXECUTE", "LOCK", "RUN", "LOCAL_UNIV_EXECUTE", "PERSONAL_POOL", "UID_DOMAIN",
	"NETWORK_HOSTNAME", "DEFAULT_DOMAIN_NAME", "NO_DNS", "NETWORK_INTERFACE",
}

// settings is the master's own.
type settings struct {
	gracefulTimeout    time.Duration
	startsDaemons      bool
	checkBinary, delay time.Duration
	upgrade            daemon.Manner // 0 for never
}

func readSettings(cfg *config.Config) (*settings, error) {
	s := &settings{}
	var failures [5]error
	s.gracefulTimeout, failures[0] = cfg.Seconds("SHUTDOWN_GRACEFUL_TIMEOUT")
	s.startsDaemons, failures[1] = cfg.Bool("START_DAEMONS")
	s.checkBinary, failures[2] = cfg.Seconds("MASTER_CHECK_NEW_EXEC_INTERVAL")
	s.delay, failures[3] = cfg.Seconds("MASTER_NEW_BINARY_DELAY")
	const knob = "MASTER_NEW_BINARY_RESTART"
	switch word := strings.ToLower(cfg.Get(knob)); word {
	case "", "graceful", "peaceful", "fast":
		s.upgrade = daemon.MannerNamed(word)
	case "never", "no", "none":
	default:
		failures[4] = cfg.Problem(knob, fmt.Sprintf("%s: %.40q is not GRACEFUL, PEACEFUL, FAST or NEVER", knob, word), "")
	}
	return s, errors.Join(failures[:]...)
}

func (m *master) retune(cfg *config.Config) (apply func(), _ error) {
	s, err := readSettings(cfg)
	return func() {
		m.settings.Store(s)
		flow.Signal(m.retuned)
	}, err
}

// read loads the files, and checks them for every daemon.
func (m *master) read() (p plan, err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), commandPatience, fmt.Errorf("it took more than %v", commandPatience))
	defer cancel()
	m.reaper.Aside(func() { // they may run commands
		var cfg *config.Config
		if cfg, err = config.Load(config.Options{Subsystem: "MASTER", Context: ctx}); err == nil {
			read, problems := survey(cfg)
			p, err = read, problems.Err()
		}
	})
	return p, err
}

// readPinned is read for daemons that must go on agreeing with this master. It is called while changing.
func (m *master) readPinned() (p plan, notes []string, err error) {
	if p, err = m.read(); err != nil {
		return nil, nil, err
	}
	if own := p[layout.Master]; layout.Runs(own, layout.Manager) != layout.Runs(m.env.Config, layout.Manager) {
		return nil, nil, own.Problem("DAEMON_LIST", "COLLECTOR joins or leaves DAEMON_LIST only at a restart", "run `condor_restart`")
	} else if layout.Candidate(own) != layout.Candidate(m.env.Config) {
		return nil, nil, own.Problem("ETCD_ENDPOINTS", "failover is turned on or off only at a restart", "run `condor_restart`")
	}
	for name, cfg := range p {
		first := m.first[name]
		if first == nil {
			first = m.env.Config
		}
		notes = append(notes, daemon.Pin(cfg, first, cfg.Differences(first, machineKnobs...), "condor_restart")...)
	}
	return p, notes, nil
}

func distinct(notes []string) []string { return slices.Compact(slices.Sorted(slices.Values(notes))) }

// refresh has daemons that someone is about to start get the files as they are now, unless those are broken.
func (m *master) refresh(names []string) (notes []string) {
	if len(names) == 0 {
		return nil
	}
	m.changing.Lock()
	defer m.changing.Unlock()
	p, notes, err := m.readPinned()
	if err == nil {
		err = p.probeLogs(names)
	}
	if err != nil {
		return []string{m.refusal(err).Error()}
	}
	for _, name := range names {
		if p[name] != nil {
			m.accepted[name] = p[name]
		}
	}
	return distinct(notes)
}

func (m *master) refusal(cause error) error {
	m.logger.Error("the configuration is refused, and the old one stays", "error", cause)
	return fmt.Errorf("the configuration is refused, and the old one stays:\n%w", cause)
}

func (m *master) reconfigureOn(ctx context.Context, hangUp <-chan os.Signal) {
	for range hangUp {
		_, _ = m.reconfigure(ctx, &wire.Command{}) // it has logged the outcome
	}
}

// reconfigure has every daemon prepare for the files as they are now, and then if none objects, apply them.
func (m *master) reconfigure(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), preparePatience, errors.New("it does not answer"))
	defer cancel()
	o, err := m.orderOf(command)
	if err != nil {
		return nil, err
	}
	p, notes, err := m.readPinned()
	if err != nil {
		return nil, m.refusal(err)
	}
	for _, warning := range Warnings(p[layout.Master]) {
		notes = append(notes, warning.Error())
	}
	if !o.whole() {
		maps.DeleteFunc(p, func(name string, _ *config.Config) bool { return name != o.names[0] })
	}
	var applies []func()
	var failures []string
	for _, name := range slices.Backward(append([]string{layout.Master}, stopOrder...)) {
		if cfg := p[name]; cfg != nil {
			apply, more, err := m.prepare(ctx, name, cfg)
			if applies, notes = append(applies, apply), append(notes, more...); err != nil {
				failures = append(failures, strings.Split(err.Error(), "\n")...)
			}
		}
	}
	if failures != nil {
		return nil, m.refusal(errors.New(strings.Join(distinct(failures), "\n")))
	}
	before := m.listed()
	maps.Copy(m.accepted, p)
	for _, apply := range applies {
		apply()
	}
	m.followList(before)
	notes = distinct(notes)
	for _, note := range notes {
		m.logger.Warn(note)
	}
	return &wire.Answer{Notes: notes}, nil
}

// prepare asks one daemon. One that is between two starts has nothing to say, and the next start gets what is accepted.
// It is called while changing, and so is apply.
func (m *master) prepare(ctx context.Context, name string, cfg *config.Config) (apply func(), notes []string, _ error) {
	if name == layout.Master {
		return m.env.Prepare(cfg)
	}
	line, _ := m.lineTo(name)
	if line == nil {
		return func() {}, nil, daemon.ProbeLog(cfg, name)
	}
	answer, err := line.Ask(ctx, &wire.Command{Verb: daemon.Prepare, Body: cfg.Freeze()})
	switch {
	case errors.Is(err, daemon.ErrGone):
		return func() {}, nil, nil
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	case answer.Failure != "":
		return nil, nil, errors.New(answer.Failure)
	}
	pinned, err := config.Thaw(answer.Result)
	return func() {
		_, _ = line.Ask(ctx, &wire.Command{Verb: daemon.Apply}) // it cannot refuse now
		m.change(func() {
			if c := m.children[name]; c != nil && c.manner == 0 {
				m.accepted[name] = pinned // a crash is not the restart that some knobs wait for
			}
		})
	}, answer.Notes, err
}

// followList starts the daemons that have joined DAEMON_LIST, and stops those that have left it.
func (m *master) followList(before []string) {
	now := m.listed()
	left := slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(now, name) })
	if slices.Contains(left, layout.Schedd) {
		left = append(left, layout.Starter)
	}
	m.want(slices.DeleteFunc(now, func(name string) bool { return slices.Contains(before, name) }), true)
	m.want(left, false)
	m.halt(left, way{manner: daemon.Graceful, untilOn: true})
}
