package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/power"
	"github.com/kuntur-htc/kuntur/internal/startd/sleep"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A bedroom is all that the startd keeps for sleeping. It is under the lock.
type bedroom struct {
	sleep.Habit
	sleepSettings
	edition   int // of those
	alarm     *time.Timer
	address   netip.Addr // by which this machine reaches the manager
	means     *means     // nil until they are found
	found     job.Packed // what its ad says of those
	hindrance sleep.Problem
	offline   job.Packed // for the next update to the manager, which is then the last
	looking   bool
	shown     job.Packed
}

// useSleepSettings is called with the lock held.
func (s *startd) useSleepSettings(p sleepSettings) {
	b := &s.gov.bedroom
	if b.wishes == nil && p.wishes == nil {
		return
	}
	if b.alarm == nil {
		b.alarm = time.AfterFunc(math.MaxInt64, s.considerSleep)
		s.env.Handle(power.Verb, access.Read, s.tellOfSleep)
	}
	b.sleepSettings, b.means, b.found, b.hindrance = p, nil, "", sleep.Problem{}
	b.edition++
	b.Configure(time.Now(), p.interval, p.minUptime)
	b.alarm.Reset(0)
}

// noteManager is for a stream on which the manager has just got the slots.
func (s *startd) noteManager(stream context.Context) {
	b := &s.gov.bedroom
	s.mu.Lock()
	defer s.mu.Unlock()
	if far, known := peer.FromContext(stream); known && far.LocalAddr != nil {
		b.address = power.HostOf(far.LocalAddr.String())
	}
	if b.Connected(time.Now()); b.alarm != nil {
		b.alarm.Reset(0)
	}
}

// considerSleep is the alarm's function. The adapter is looked at each time, since someone may have turned its waking off.
func (s *startd) considerSleep() {
	b := &s.gov.bedroom
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.looking || b.Phase != sleep.Watching {
		return
	}
	if b.wishes != nil {
		edition, settings, means, address := b.edition, b.sleepSettings, b.means, b.address
		b.looking = true
		s.mu.Unlock()
		if means == nil || means.problem != nil {
			means = s.findMeans(settings)
		}
		found, hindrance := settings.assess(means, findAdapter(address))
		s.mu.Lock()
		if b.looking = false; edition != b.edition || address != b.address {
			b.alarm.Reset(0)
			return
		}
		b.means, b.found, b.hindrance = means, found, hindrance
		now := time.Now()
		s.review(now, false) // or HIBERNATE would miss a job that came and went since the last readings
		if b.Check(now, s.sleepFacts(now)) {
			b.offline = b.offlineNotes()
			flow.Signal(s.urgent)
		}
	}
	if s.showSleep(); !b.Due().IsZero() {
		b.alarm.Reset(time.Until(b.Due()))
	}
}

func (s *startd) sleepFacts(now time.Time) sleep.Facts {
	b := &s.gov.bedroom
	// The result of a self-test belongs in the offline ad, and so does the end of a drain.
	_, testing := s.machine.Ad().Text(job.SelfTestsPending)
	facts := sleep.Facts{
		Busy:     testing || s.stopping || s.gov.leaving || s.gov.drains.Current != nil || !s.booksEmpty(),
		Hindered: b.hindrance.Cause != "", Supported: b.means.states,
	}
	for _, seat := range s.machine.Seats() {
		if facts.Busy = facts.Busy || seat.Claim != nil; seat.Root {
			wish := cmp.Or(b.wishes[seat.SlotID-1].Get("Hibernate"), classad.Literal(classad.Int(0)))
			facts.Wishes = append(facts.Wishes, classad.Env{My: s.machine.Current(now, seat), Now: now}.Eval(wish))
		}
	}
	return facts
}

// showSleep brings the machine's ad up to date. It is called with the lock held.
func (s *startd) showSleep() {
	b := &s.gov.bedroom
	var ad job.Changes
	problem := cmp.Or(b.hindrance, b.Failure)
	if problem.Cause != "" {
		ad.Text(power.SleepProblem, problem.Cause)
		ad.Text(power.SleepRemedy, problem.Remedy)
	}
	if shown := b.found + ad.Packed(); shown != b.shown {
		if b.shown = shown; problem.Cause != "" {
			s.env.Logger.Warn("the machine cannot sleep", "why", problem.Cause, "remedy", problem.Remedy)
		}
		s.review(time.Now(), true)
	}
}

// tellOfSleep serves the doctor, whom the manager may not answer on a worker.
func (s *startd) tellOfSleep(context.Context, *wire.Command) (*wire.Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &wire.Answer{Result: []byte(s.gov.bedroom.shown)}, nil
}

func (b *bedroom) offlineNotes() job.Packed {
	var ad job.Changes
	ad.Text(power.SleepsIn, b.State.String())
	ad.Int("HibernationLevel", int64(b.State))
	ad.Text("MyAddress", power.MyAddress(b.address))
	if b.unhibernate != nil {
		ad.Expr(power.Unhibernate, b.unhibernate)
	}
	ad.Raw(power.SleepProblem, "undefined")
	ad.Raw(power.SleepRemedy, "undefined")
	return ad.Packed()
}

// errOffline ends the stream of a machine that the manager has on record as offline.
var errOffline = errors.New("the machine went offline")

// admits reports whether an order is to be followed. It is called with the lock held.
func (b *bedroom) admits(order *wire.MachineOrder) bool {
	return order.GetGrant() == nil && order.GetContact() == nil || b.Admits()
}

// afterManager follows the end of a stream, and sleeps if that is why it ended. So no new one opens meanwhile, and one does
// as soon as the machine is awake. The context is the daemon's, since a machine that is falling asleep loses its connection.
func (s *startd) afterManager(ctx context.Context, why error) error {
	b := &s.gov.bedroom
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.offline = ""; !errors.Is(why, errOffline) || ctx.Err() != nil || !b.Acknowledged() {
		b.Lost(time.Now(), status.Convert(why).Message())
		return why
	}
	for _, l := range s.links {
		l.drop() // it has no claim, and its connection would not outlast the sleep
	}
	state, means := b.State, b.means
	s.mu.Unlock()
	s.env.Logger.Info("going to sleep", "state", state)
	err := slumber(ctx, state, means.enter)
	s.mu.Lock()
	if err != nil {
		b.Failed(time.Now(), sleep.Problem{Cause: fmt.Sprintf("%s did not enter %v: %.500v", means.name, state, err), Remedy: "mend that, and run `condor_reconfig`"})
	} else {
		s.env.Logger.Info("awake again")
		b.Woke(time.Now())
	}
	return why
}
