package startd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/startd/cron"
	"github.com/kuntur-htc/kuntur/internal/startd/desk"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// policySettings is what the configuration says of the owner's rights to the machine.
type policySettings struct {
	rules         []*policy.Rules // by SlotID less one
	owned         bool            // some slot may come to be its owner's
	retires       bool            // some job may get retirement time
	interval      time.Duration
	claimWorklife time.Duration // negative for no limit
	patience      time.Duration // of a graceful shutdown
	drainingStart *classad.Expr // or nil

	desk                  desk.Settings
	atConsole, atKeyboard int64 // the SlotIDs up to these are
	idleBoost             time.Duration
	cpuBusy               *classad.Expr
	latched               []string
	latchExprs            job.Packed

	cron  cron.Settings
	sleep sleepSettings
}

func (k *knobs) policySettings(layout []slots.Slot) policySettings {
	p := policySettings{
		interval:      max(config.Read(k, k.Seconds, "POLLING_INTERVAL"), time.Second),
		claimWorklife: config.Read(k, k.Seconds, "CLAIM_WORKLIFE"),
		patience:      config.Read(k, k.Seconds, "SHUTDOWN_GRACEFUL_TIMEOUT"),
		drainingStart: config.Read(k, k.Expr, "DEFAULT_DRAINING_START_EXPR"),
		desk:          desk.Settings{Root: "/", Devices: k.List("CONSOLE_DEVICES"), EveryTerminal: config.Read(k, k.Bool, "STARTD_HAS_BAD_UTMP")},
		atConsole:     config.Read(k, k.Int, "SLOTS_CONNECTED_TO_CONSOLE"),
		atKeyboard:    config.Read(k, k.Int, "SLOTS_CONNECTED_TO_KEYBOARD"),
		idleBoost:     config.Read(k, k.Seconds, "DISCONNECTED_KEYBOARD_IDLE_BOOST"),
		cpuBusy:       cmp.Or(config.Read(k, k.Expr, "CpuBusy"), config.Read(k, k.Expr, "CPU_BUSY")),
	}
	p.sleep = k.sleepSettings(layout)
	parsed := map[string]*classad.Expr{} // so that a mistake is reported once, and not for each slot
	for _, slot := range layout {
		knob := func(name string) *classad.Expr {
			name = slot.Knob(name, func(name string) bool { return k.Get(name) != "" })
			if _, known := parsed[name]; !known {
				parsed[name] = config.Read(k, k.Expr, name)
			}
			return parsed[name]
		}
		p.rules = append(p.rules, policy.ReadRules(knob, p.interval))
		p.owned, p.retires = p.owned || job.MayHold(knob("IS_OWNER")), p.retires || job.MayHold(knob("MaxJobRetirementTime"))
	}
	var exprs job.Changes
	for _, name := range k.List("STARTD_LATCH_EXPRS") {
		if !job.IsName(name) {
			k.Note(fmt.Errorf("STARTD_LATCH_EXPRS lists %q, which cannot be the name of an attribute", name))
		} else if !hasName(p.latched, name) {
			p.latched = append(p.latched, name)
			if expr := config.Read(k, k.Expr, name); expr != nil {
				exprs.Expr(name, expr)
			}
		}
	}
	var err error
	p.cron, err = cron.Read(k.Config)
	p.latchExprs = exprs.Packed()
	k.Note(err)
	return p
}

// noPolicy is that of the starter, whose jobs are the access point's own.
func noPolicy() policySettings {
	return policySettings{rules: []*policy.Rules{policy.ReadRules(func(string) *classad.Expr { return nil }, time.Minute)}, interval: time.Minute}
}

// takeCharge puts the first settings in force, over the machine's first ad. It returns the function that ends the site's programs.
func (s *startd) takeCharge(p policySettings, ad job.Packed) (end func()) {
	s.mu.Lock()
	s.gov.alarm, s.senses = time.AfterFunc(math.MaxInt64, s.wake), newSenses(time.Now())
	s.cron.runs, s.cron.wake = map[*cron.Program]*cronRun{}, make(chan struct{}, 1)
	s.usePolicy(p)
	s.mu.Unlock()
	s.sense(ad)
	if !s.starter {
		s.heedOwner()
	}
	ctx, cancel := context.WithCancel(s.ctx)
	ended, quiet := make(chan struct{}), make(chan struct{}, 1)
	go func() { s.keepCron(ctx, quiet); close(ended) }()
	select {
	case <-quiet: // so that a health check comes before the first job
	case <-time.After(time.Second):
	}
	return func() {
		cancel()
		select {
		case <-ended:
		case <-time.After(farewell): // one may be stuck in a file system
		}
	}
}

// usePolicy puts settings in force. It is called with the lock held.
func (s *startd) usePolicy(p policySettings) {
	s.gov.policySettings = p
	for _, l := range s.links {
		l.book.Worklife = p.claimWorklife
	}
	s.configureCron(p.cron)
	s.useSleepSettings(p.sleep)
	s.senses.latches = nil
}
