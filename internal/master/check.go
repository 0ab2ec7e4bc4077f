package master

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

// check returns the daemons to run, in the order in which they are stopped: the startd first, so that the
// schedd hears how its jobs ended.
func check(cfg *config.Config) ([]string, error) {
	if err := cfg.Check().Err(); err != nil {
		return nil, err
	}
	if _, err := access.LoadPolicy(cfg); err != nil {
		return nil, err
	}
	for _, role := range cfg.List("DAEMON_LIST") {
		if layout.DaemonFor(role) == "" {
			return nil, problem(cfg, "DAEMON_LIST", "DAEMON_LIST names "+role+", which Kuntur does not have", "it has MASTER, COLLECTOR, NEGOTIATOR, SCHEDD and STARTD")
		}
	}
	if layout.Shared(cfg) && strings.HasPrefix(cfg.Get("EXECUTE"), cfg.Get("KUNTUR_STATE_DIR")) {
		return nil, source.Problem{
			Pos: source.Pos{File: cfg.File()}, Cause: "a pool that root starts from a file is shared, and its users cannot reach root's home",
			Remedy: "add LOCAL_DIR = /var/lib/kuntur, or PERSONAL_POOL = true for a pool of root's own",
		}
	}
	all := []string{layout.Startd, layout.Schedd, layout.Manager}
	return slices.DeleteFunc(all, func(name string) bool { return !layout.Runs(cfg, name) }), nil
}

func problem(cfg *config.Config, knob, cause, remedy string) source.Problem {
	p := source.Problem{Cause: cause, Remedy: remedy}
	if definition, ok := cfg.Definition(knob); ok {
		p.Pos = definition.Pos
	}
	return p
}

// unheeded starts the names of knobs by which a site restrains jobs, and which no daemon reads yet.
var unheeded = []string{
	"MAX_JOBS_RUNNING", "MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED",
	"STARTER_JOB_ENVIRONMENT", "PREEMPTION_", "KILL", "SUSPEND",
	"GROUP_NAMES", "STARTD_CRON_JOBLIST", "FLOCK_TO", "RUN_FILETRANSFER_PLUGINS_WITH_ROOT", "ENABLE_HTTP_PUBLIC_FILES",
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
		}
	}
	return warnings
}
