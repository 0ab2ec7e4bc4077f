package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/startd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// heedOwner registers the ways in which an administrator empties the machine.
func (s *startd) heedOwner() {
	s.env.Handle(wire.VerbDrain, access.Administrator, s.drain)
	s.env.Handle(wire.VerbCancelDrain, access.Administrator, s.cancelDrain)
	s.env.Handle(wire.VerbVacate, access.Administrator, s.vacate)
	s.env.BeforeStop(s.windDown)
}

var hastes = map[string]policy.Haste{wire.HasteGraceful: policy.Graceful, wire.HasteQuick: policy.Quick, wire.HasteFast: policy.Fast}

func hasteOf(command *wire.Command) policy.Haste {
	return cmp.Or(hastes[command.Arguments["haste"]], policy.Graceful)
}

func exprOf(command *wire.Command, argument string) (*classad.Expr, error) {
	if command.Arguments[argument] == "" {
		return nil, nil
	}
	expr, err := classad.ParseOld(command.Arguments[argument])
	if err != nil {
		return nil, fmt.Errorf("the -%s expression: %w", argument, err)
	}
	return expr, nil
}

func (s *startd) drain(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	check, checkErr := exprOf(command, "check")
	start, startErr := exprOf(command, "start")
	if err := errors.Join(checkErr, startErr); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now, g := time.Now(), &s.gov
	if d := g.drains.Current; d != nil {
		return nil, fmt.Errorf("it is already being drained, by request %s (%s); use -cancel first", d.ID, d.Reason)
	}
	if check != nil {
		s.review(now, false)
		for _, seat := range s.machine.Seats() {
			slot := s.machine.Current(now, seat)
			if value := (classad.Env{My: slot, Now: now}).Eval(check); !value.IsTrue() {
				return nil, fmt.Errorf("the -check expression is %v for %s", value, job.Of(slot).Text("Name"))
			}
		}
	}
	g.requests++
	drain := &policy.Drain{
		ID: strconv.Itoa(g.requests), Haste: hasteOf(command), Start: cmp.Or(start, g.drainingStart),
		Reason: fmt.Sprintf("%.1000s", cmp.Or(command.Arguments["reason"], "by "+command.Sender.GetUser())),
	}
	g.drains.Begin(now, drain)
	g.drained = func() { go s.afterDrain(drain, command.Arguments["then"]) }
	s.machine.CloseClaims()
	s.pursueDrain(now)
	s.review(now, true)
	return &wire.Answer{Result: []byte(s.env.Address(layout.Startd) + " " + drain.ID)}, nil
}

func (s *startd) cancelDrain(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch d, id := s.gov.drains.Current, command.Arguments["id"]; {
	case d == nil && id == "":
		return &wire.Answer{Notes: []string{"it was not being drained"}}, nil
	case d == nil || id != "" && id != d.ID:
		return nil, fmt.Errorf("it has no drain with the request id %.40q", id)
	}
	s.endDrain()
	return nil, nil
}

// endDrain is called with the lock held.
func (s *startd) endDrain() {
	now := time.Now()
	s.gov.drains.End(now)
	s.gov.drained = nil
	for r := range s.allRuns {
		r.tenancy.Withdraw(now, job.VacateDraining)
		r.tenancy.latecomer = false
		r.judge(now)
	}
	s.review(now, true)
}

// occupants is called with the lock held.
func (s *startd) occupants(now time.Time) (jobs []policy.Occupant) {
	for r := range s.allRuns {
		c, t := r.facts(now), &r.tenancy
		jobs = append(jobs, policy.Occupant{
			Cpus: r.Held().Size().Cpus, Ran: t.Ran(now), Retirement: t.Retirement(c), Vacate: policy.VacateTime(c, 0),
			Latecomer: t.latecomer, Leaving: t.Phase().Preempting(),
		})
	}
	return jobs
}

// pursueDrain gives notice to the jobs whose turn it is, and reports whether there is a drain. It is called with the lock held.
func (s *startd) pursueDrain(now time.Time) bool {
	g, d := &s.gov, s.gov.drains.Current
	if d == nil {
		return false
	}
	g.drain = d.Progress(s.occupants(now))
	g.drains.Idle(now, job.Of(s.machine.Ad()).Int("TotalCpus")-s.machine.Used().Cpus)
	for r := range s.allRuns {
		if notice, due := d.Notice(g.drain, r.tenancy.latecomer); due {
			if !r.tenancy.Leaving() {
				s.wakeAt(now)
			}
			r.tenancy.Serve(now, notice)
		}
	}
	return true
}

func (s *startd) afterDrain(drain *policy.Drain, then string) {
	s.env.Logger.Info("the machine is drained", "reason", drain.Reason, "then", cmp.Or(then, "wait"))
	if verb := map[string]string{wire.ThenReconfigure: wire.VerbReconfigure, wire.ThenRestart: wire.VerbRestart, wire.ThenExit: wire.VerbOff}[then]; verb != "" {
		if err := s.askMaster(verb); err != nil {
			if s.ctx.Err() == nil { // or the master has stopped this startd, as it was asked to
				s.env.Logger.Error("the machine stays drained", "verb", verb, "error", err)
			}
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gov.drains.Current == drain && (then == wire.ThenResume || then == wire.ThenReconfigure) {
		s.endDrain()
	}
}

func (s *startd) askMaster(verb string) error {
	local := pool.Open(s.env.Config)
	defer local.Close()
	_, err := local.Ask(s.ctx, layout.Master, "", &wire.Command{Verb: verb, Arguments: map[string]string{"daemon": "STARTD"}})
	return err
}

func (s *startd) vacate(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	check, err := exprOf(command, "check")
	if err != nil {
		return nil, err
	}
	named, _, oneSlot := strings.Cut(strings.ToLower(command.Target), "@")
	oneSlot = oneSlot && strings.HasPrefix(named, "slot") && !strings.EqualFold(command.Target, s.name)
	s.mu.Lock()
	defer s.mu.Unlock()
	now, found, chosen := time.Now(), false, map[uint64]bool{}
	for _, seat := range s.machine.Seats() {
		if oneSlot && named != "slot"+strconv.Itoa(seat.SlotID) && (seat.Claim == nil || named != seat.Claim.Name) {
			continue
		}
		if found = true; seat.Claim != nil && (check == nil || classad.Env{My: seat.Claim.Current(now), Now: now}.Eval(check).IsTrue()) {
			chosen[seat.Claim.ID], seat.Claim.Closed = true, true
		}
	}
	if !found {
		return nil, fmt.Errorf("it has no slot named %.80q", command.Target)
	}
	s.serveNotice(now, policy.Notice{
		Code: job.VacateByCommand, Haste: hasteOf(command), Why: "The slot was vacated by " + command.Sender.GetUser() + ", with condor_vacate",
	}, chosen)
	if oneSlot {
		return &wire.Answer{Result: []byte(command.Target)}, nil
	}
	return nil, nil
}

// windDown returns when every job has ended, in the time that a manner of stopping gives it.
func (s *startd) windDown(ctx context.Context, manner daemon.Manner) {
	s.mu.Lock()
	now, g := time.Now(), &s.gov
	notice := policy.Notice{Code: job.VacateShutdown, Haste: policy.Peaceful, Why: "The execute machine's startd was stopped"}
	if manner != daemon.Peaceful {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.patience)
		defer cancel()
		notice.Haste = policy.Graceful
	}
	g.leaving = true
	for r := range s.allRuns {
		r.tenancy.Serve(now, notice)
	}
	s.govern(now, true)
	s.mu.Unlock()
	_ = s.await(ctx, func() bool { // what is left then gets a few seconds more
		for range s.allRuns {
			return false
		}
		return true
	})
}
