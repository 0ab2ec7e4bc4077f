package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Env is what a daemon starts with. Its copies share what is registered with any of them.
type Env struct {
	access.Site
	Config *config.Config // as it was at the start; see [Env.OnReconfigure] and [Env.Current]
	Dirs   layout.Dirs
	Logger *slog.Logger
	Reaper *process.Reaper
	Guard  *access.Guard
	Ready  func()
	// Translate, if set, serves those who speak HTCondor's protocol at the daemon's [Port].
	Translate wire.Translator
	// NegotiatorOff is set for a manager that must make no matches until it is told to.
	NegotiatorOff bool

	name    string
	parts   *parts
	verbs   *verbs
	board   *board
	stopper *stopper
}

// Survey returns the Env that a daemon would start with, and all that it would refuse in the knobs that every daemon
// reads. It changes nothing. The Env has no reaper, and serves to read the daemon's other knobs even after an error.
func Survey(name string, cfg *config.Config) (Env, error) {
	e := Env{
		Config: cfg, Dirs: layout.Of(cfg), Logger: slog.New(slog.DiscardHandler), Ready: func() {},
		name: name, parts: &parts{}, verbs: &verbs{}, board: newBoard(), stopper: &stopper{},
	}
	e.Site = access.Site{
		Shared: layout.Shared(cfg), Self: account.Self(), Host: cfg.Get("FULL_HOSTNAME"), UIDDomain: cfg.Get("UID_DOMAIN"),
		Keeper: trust.NewKeeper(e.Dirs.Membership()),
	}
	e.parts.current.Store(cfg)
	joined := e.adoptMembership()
	_, err := e.readCommon(cfg)
	return e, errors.Join(cfg.Check().Err(), joined, err)
}

// Open returns the Env of a daemon that is about to serve.
func Open(name string, cfg *config.Config, log *LogFile, reaper *process.Reaper) (Env, error) {
	e, err := Survey(name, cfg)
	if err != nil {
		return e, err
	}
	e.Logger, e.Reaper, e.Accounts = log.Logger(), reaper, account.NewDirectory(reaper)
	e.Guard = access.NewGuard(e.Site, nil)
	prepare := func(cfg *config.Config) (func(), error) {
		c, err := e.readCommon(cfg)
		if err == nil {
			err = ProbeLog(cfg, name)
		}
		return func() {
			log.use(c.log)
			e.Guard.Use(c.policy)
			e.board.describe(c.ad)
			if err := process.LimitDescriptors(c.descriptors); err != nil {
				e.Logger.Warn("MAX_FILE_DESCRIPTORS is not met", "error", err)
			}
		}, err
	}
	apply, err := prepare(cfg)
	if err != nil {
		return e, err
	}
	apply()
	e.OnReconfigure(prepare)
	e.Handle(wire.VerbConfig, access.Read, e.tellConfig)
	e.Handle(wire.VerbMetrics, access.Read, e.tellMetrics)
	e.Handle(wire.VerbFetchLog, access.Administrator, e.fetchLog)
	e.Handle(wire.VerbProfile, access.Administrator, new(profiler).obey)
	return e, nil
}

// common is the settings that every daemon has.
type common struct {
	policy      *access.Policy
	log         logSettings
	ad          description
	descriptors int64
}

func (e Env) readCommon(cfg *config.Config) (c common, _ error) {
	var failures [4]error
	c.policy, failures[0] = access.LoadPolicy(cfg)
	c.log, failures[1] = readLogSettings(cfg, e.name)
	c.ad, failures[2] = e.describe(cfg)
	c.descriptors, failures[3] = readDescriptors(cfg, e.ownKnob(cfg, "MAX_FILE_DESCRIPTORS"))
	return c, errors.Join(failures[:]...)
}

// readDescriptors refuses a limit that would leave a daemon unable to take the command that raises it again.
func readDescriptors(cfg *config.Config, knob string) (int64, error) {
	const fewest = 64
	most, err := cfg.Int(knob)
	if most > 0 && most < fewest {
		err = cfg.Problem(knob, fmt.Sprintf("%s is %d, and a daemon needs at least %d", knob, most, fewest), "raise it, or remove the line")
	}
	return most, err
}

// ownKnob returns SUBSYS_KNOB if that is set, and else KNOB.
func (e Env) ownKnob(cfg *config.Config, knob string) string {
	if own := layout.Subsystem(e.name) + "_" + knob; cfg.Get(own) != "" {
		return own
	}
	return knob
}

// adoptMembership takes the name and the UID domain of a machine that has joined a pool from its certificate.
func (e *Env) adoptMembership() error {
	if layout.Runs(e.Config, layout.Manager) {
		return nil
	}
	membership, err := e.Keeper.Current()
	if errors.Is(err, fs.ErrNotExist) {
		return e.Config.Problem("DAEMON_LIST", "DAEMON_LIST has no COLLECTOR, and this machine has not joined a pool", "see `kuntur join --help`")
	}
	if err == nil {
		e.Host, e.UIDDomain = membership.Member().Name, membership.Member().UIDDomain
	}
	return err
}

// Name returns what the daemon is called in the pool.
func (e Env) Name() string {
	configured := e.Config.Get(layout.Subsystem(e.name) + "_NAME")
	switch {
	case e.name == layout.Manager && e.Config.Configured("COLLECTOR_NAME"):
		return layout.DaemonName(configured, "", e.Host)
	case e.name == layout.Manager:
		return "My Pool - " + strings.TrimSpace(e.Config.Get("CONDOR_HOST")) + "@" + e.Host
	case configured == "" && (e.name == layout.Startd || !layout.Runs(e.Config, layout.Manager)):
		return e.Host
	}
	return layout.DaemonName(configured, e.Self.Name, e.Host)
}

// Address returns a daemon's address in the form that HTCondor's ads and events have it. Programs read the alias.
func (e Env) Address(daemon string) string {
	if open := e.board.address.Load(); open != nil && daemon == e.name {
		return *open
	}
	return fmt.Sprintf("<127.0.0.1:0?alias=%s&noUDP&sock=%s>", e.Host, layout.Role(daemon))
}

// ListenHost returns the address that NETWORK_INTERFACE limits ports to, or "" for all.
func (e Env) ListenHost() string {
	if address, err := netip.ParseAddr(e.Config.Get("NETWORK_INTERFACE")); err == nil {
		return address.String()
	}
	return ""
}
