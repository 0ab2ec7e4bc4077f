package master

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager"
	"github.com/kuntur-htc/kuntur/internal/schedd"
	"github.com/kuntur-htc/kuntur/internal/startd"
)

// stopOrder has the startd first, so that the schedd hears how its jobs ended.
var stopOrder = []string{layout.Starter, layout.Startd, layout.Schedd, layout.Manager}

// checks has, for each daemon, the function that reads all its own knobs.
var checks = map[string]func(daemon.Env) error{
	layout.Master: checkOwn, layout.Manager: manager.Check, layout.Schedd: schedd.Check, layout.Startd: startd.Check, layout.Starter: startd.CheckStarter,
}

// A plan is the configuration of the master, and of each daemon that it may run, as that daemon sees it.
type plan map[string]*config.Config

// prepareGround makes the directories and the logs that a master would start with, which no reading of a plan vouches for.
func (p plan) prepareGround() error {
	own := p[layout.Master]
	if err := layout.Of(own).Create(layout.Shared(own)); err != nil {
		return err
	}
	return p.probeLogs(append([]string{layout.Master}, stopOrder...))
}

func (p plan) probeLogs(names []string) (failure error) {
	for _, name := range names {
		if p[name] != nil {
			failure = errors.Join(failure, daemon.ProbeLog(p[name], name))
		}
	}
	return failure
}

// Check returns every problem for which the master, or any daemon of DAEMON_LIST, would refuse a configuration that
// was loaded from its files. It starts no daemon, and changes nothing.
func Check(cfg *config.Config) (problems source.Problems) {
	_, problems = survey(cfg)
	return problems
}

func survey(cfg *config.Config) (plan, source.Problems) {
	own, err := surveyOne(cfg, layout.Master)
	if own == nil {
		return nil, gather(nil, err)
	}
	p, configs, failures := plan{layout.Master: own}, make([]*config.Config, len(stopOrder)), make([]error, len(stopOrder))
	var group sync.WaitGroup
	for i, name := range stopOrder {
		if layout.Runs(own, name) || name == layout.Starter && layout.Runs(own, layout.Schedd) {
			group.Go(func() { configs[i], failures[i] = surveyOne(own, name) })
		}
	}
	group.Wait()
	for i, name := range stopOrder {
		if configs[i] != nil {
			p[name] = configs[i]
		}
	}
	return p, gather(nil, errors.Join(err, errors.Join(failures...)))
}

func surveyOne(cfg *config.Config, name string) (_ *config.Config, err error) {
	if subsystem := layout.Subsystem(name); cfg.Subsystem() != subsystem {
		if cfg, err = cfg.As(subsystem); err != nil {
			return nil, err
		}
	}
	env, err := daemon.Survey(name, cfg)
	return cfg, errors.Join(err, checks[name](env))
}

// gather adds an error's problems. A place that has one already gets no other, since the daemons word the same mistake differently.
func gather(problems source.Problems, err error) source.Problems {
	switch found := err.(type) { //nolint:errorlint // a wrapped problem has more to say
	case nil:
	case interface{ Unwrap() []error }:
		for _, part := range found.Unwrap() {
			problems = gather(problems, part)
		}
	case source.Problems:
		for _, part := range found {
			problems = gather(problems, part)
		}
	case source.Problem:
		if !found.Warning && (found.Pos.Line == 0 || !slices.ContainsFunc(problems, func(p source.Problem) bool { return p.Pos == found.Pos })) {
			problems.Append(found)
		}
	default:
		problems.Append(source.Problem{Cause: err.Error()})
	}
	return problems
}

func checkOwn(env daemon.Env) error {
	cfg := env.Config
	_, err := readSettings(cfg)
	for _, role := range cfg.List("DAEMON_LIST") {
		switch {
		case strings.EqualFold(role, "HAD") || strings.EqualFold(role, "REPLICATION"):
			err = errors.Join(err, cfg.Problem("DAEMON_LIST", "DAEMON_LIST names "+role+", whose work etcd does for Kuntur's managers", "remove it, and set ETCD_ENDPOINTS; see docs/failover.md"))
		case layout.DaemonFor(role) == "":
			err = errors.Join(err, cfg.Problem("DAEMON_LIST", "DAEMON_LIST names "+role+", which Kuntur does not have", "it has MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD, JOB_ROUTER and ROOSTER"))
		case strings.EqualFold(role, "JOB_ROUTER") && !layout.Runs(cfg, layout.Schedd):
			err = errors.Join(err, cfg.Problem("DAEMON_LIST", "DAEMON_LIST has JOB_ROUTER, which is part of the schedd, and no SCHEDD", "list this machine's other roles too"))
		case strings.EqualFold(role, "ROOSTER") && !layout.Runs(cfg, layout.Manager):
			err = errors.Join(err, cfg.Problem("DAEMON_LIST", "DAEMON_LIST has ROOSTER, which is part of the manager, and no COLLECTOR", "remove it; for another subnet, give the manager a ROOSTER_WAKEUP_CMD"))
		}
	}
	if layout.Shared(cfg) && strings.HasPrefix(cfg.Get("EXECUTE"), cfg.Get("KUNTUR_STATE_DIR")) {
		err = errors.Join(err, source.Problem{
			Pos: source.Pos{File: cfg.File()}, Cause: "a pool that root starts from a file is shared, and its users cannot reach root's home",
			Remedy: "add LOCAL_DIR = /var/lib/kuntur, or PERSONAL_POOL = true for a pool of root's own",
		})
	}
	return err
}

// unheeded starts the names of knobs by which a site restrains jobs, and which no daemon reads yet.
var unheeded = []string{
	"NEGOTIATOR_SLOT_CONSTRAINT", "NEGOTIATOR_SUBMITTER_CONSTRAINT", "NEGOTIATOR_JOB_CONSTRAINT", "NEGOTIATOR_DISCOUNT_", "FORCE_NEGOTIATOR_",
	"MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED",
	"RUN_FILETRANSFER_PLUGINS_WITH_ROOT", "ENABLE_HTTP_PUBLIC_FILES",
}

// Warnings returns what whoever starts the daemons should know of their configuration.
func Warnings(cfg *config.Config) source.Problems {
	warnings := slices.Clone(cfg.Warnings())
	for _, definition := range cfg.Definitions() {
		name := strings.ToUpper(definition.Name)
		usual, _ := cfg.Default(name)
		if value := cfg.Get(name); value != "" && !strings.EqualFold(value, usual) &&
			slices.ContainsFunc(unheeded, func(start string) bool { return strings.HasPrefix(name, start) }) {
			warnings.Warn(definition.Pos, name+" has no effect yet", "")
		} else if value != "" && (strings.HasPrefix(name, "HAD_") || strings.HasPrefix(name, "REPLICATION_")) {
			warnings.Warn(definition.Pos, name+" has no effect", "managers fail over through etcd; set ETCD_ENDPOINTS")
		} else if value != "" && strings.HasPrefix(name, "STARTD_CRON_") && strings.HasSuffix(name, "_METRICS") {
			warnings.Warn(definition.Pos, name+" has no effect yet, and that monitor is not run", "")
		}
	}
	return warnings
}
