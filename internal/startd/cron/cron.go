// Package cron is what a site's own programs add to a machine's ads. It touches no disk, clock or network.
//
//	cron.go      the programs, as STARTD_CRON_* describe them
//	schedule.go  when each is started and stopped
//	output.go    what they print
//	board.go     the ads that result, and the slots that they are for
package cron

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// A Mode says when a program runs.
type Mode int

// The modes.
const (
	Periodic    Mode = iota // a period after its last start
	WaitForExit             // a period after its last end
	OneShot                 // when the startd starts
	OnDemand                // never: only HTCondor's benchmarks are demanded
)

// Publishing says when the manager hears of what the programs print.
type Publishing int

// The values of STARTD_CRON_AUTOPUBLISH.
const (
	IfChanged Publishing = iota
	Always
	Never // but with the next update that is sent anyway
)

// A Program is one entry of STARTD_CRON_JOBLIST.
type Program struct {
	Name, Prefix string
	Mode         Mode
	Period       time.Duration
	Path, Dir    string
	Args, Env    []string
	Slots        []int64       // the SlotIDs that its output may go to; empty for all
	Condition    *classad.Expr // nil if it always runs
	Load         float64
	Kill         bool // a run that outlasts its period is killed
	HangUp       bool // a reconfiguration sends it SIGHUP
	Rerun        bool // a reconfiguration runs it again
}

// Settings are all the knobs.
type Settings struct {
	Programs   []*Program
	MaxLoad    float64
	Publishing Publishing
	LogOutput  bool // of a program that fails
}

const prefix = "STARTD_CRON_"

// A reader gathers all that is wrong with the knobs.
type reader struct {
	*config.Reader
}

func (r *reader) refuse(knob, format string, args ...any) {
	r.Refuse(knob, knob+": "+fmt.Sprintf(format, args...), "")
}

// choice returns the place of a knob's value among some words, of which the first is the default.
func (r *reader) choice(knob string, choices ...string) int {
	value := r.Get(knob)
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) })
	if i < 0 && value != "" {
		r.refuse(knob, "%.60q is none of %s", value, strings.Join(choices, ", "))
	}
	return max(i, 0)
}

// words reads a list in either syntax: the newer is in double quotes.
func (r *reader) words(knob string, split func(string) ([]string, error), splitPlain func(string) []string) []string {
	list, err := words.SplitEither(r.Get(knob), split, splitPlain)
	if err != nil {
		r.refuse(knob, "%v", err)
	}
	return list
}

// Read returns the settings, or all that is wrong with them.
func Read(cfg *config.Config) (Settings, error) {
	r := &reader{Reader: config.NewReader(cfg)}
	s := Settings{
		MaxLoad:    config.Read(r, r.Real, prefix+"MAX_JOB_LOAD"),
		Publishing: Publishing(r.choice(prefix+"AUTOPUBLISH", "If_Changed", "Always", "Never")),
		LogOutput:  config.Read(r, r.Bool, prefix+"LOG_NON_ZERO_EXIT"),
	}
	for _, name := range r.List(prefix + "JOBLIST") {
		monitor := r.Get(prefix+name+"_METRICS") != "" // whose output is a job's usage, and no ad; the master warns of it
		if !monitor && !slices.ContainsFunc(s.Programs, func(p *Program) bool { return strings.EqualFold(p.Name, name) }) {
			s.Programs = append(s.Programs, r.program(name))
		}
	}
	return s, r.Err()
}

func (r *reader) program(name string) *Program {
	const usualLoad = 0.01
	knob := func(suffix string) string { return prefix + strings.ToUpper(name) + "_" + suffix }
	p := &Program{
		Name: name, Prefix: r.Get(knob("PREFIX")), Path: r.Get(knob("EXECUTABLE")), Dir: r.Get(knob("CWD")), Load: usualLoad,
		Mode:      Mode(r.choice(knob("MODE"), "Periodic", "WaitForExit", "OneShot", "OnDemand")),
		Period:    config.Read(r, r.Seconds, knob("PERIOD")),
		Args:      r.words(knob("ARGS"), words.SplitArguments, words.SplitArgs),
		Env:       r.words(knob("ENV"), words.SplitEnvironment, words.SplitEnv),
		Condition: config.Read(r, r.Expr, knob("CONDITION")),
		Kill:      config.Read(r, r.Bool, knob("KILL")),
		HangUp:    config.Read(r, r.Bool, knob("RECONFIG")),
		Rerun:     config.Read(r, r.Bool, knob("RECONFIG_RERUN")),
	}
	if r.Get(knob("JOB_LOAD")) != "" {
		p.Load = max(config.Read(r, r.Real, knob("JOB_LOAD")), 0)
	}
	if tool := r.Get(prefix + "CONFIG_VAL"); tool != "" {
		p.Env = append(p.Env, prefix+"CONFIG_VAL="+tool)
	}
	for _, text := range r.List(knob("SLOTS")) {
		id, err := strconv.ParseInt(text, 10, 64)
		if p.Slots = append(p.Slots, id); err != nil {
			r.refuse(knob("SLOTS"), "%.60q is not a slot's number", text)
		}
	}
	switch {
	case p.Path == "":
		r.refuse(prefix+"JOBLIST", "it lists %s, but %s is not set", name, knob("EXECUTABLE"))
	case p.Mode == Periodic && p.Period <= 0:
		r.refuse(prefix+"JOBLIST", "%s is periodic, so it needs a %s of a second or more", name, knob("PERIOD"))
	case !job.IsName(p.Prefix+"x") || strings.Contains(p.Prefix, "."):
		r.refuse(knob("PREFIX"), "%.60q cannot start the name of an attribute", p.Prefix)
	}
	p.Period = max(p.Period, time.Second)
	return p
}
