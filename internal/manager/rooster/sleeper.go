// Package rooster decides which sleeping machines to wake. It touches no disk, clock or network.
//
//	sleeper.go   a machine that is offline, and how the tries to wake it stand
//	settings.go  what the site has configured, and where a packet may go
//	choose.go    the machines that waiting jobs need
package rooster

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// A Record is what is stored of a machine that is offline.
type Record struct {
	Name   string
	Member string // its id, or "" if an administrator advertised it
	Serves string // the one user whose jobs it may have, or ""
	Since  time.Time
	// Address is where its connection came from, and Direct says that it has that address itself.
	Address  netip.Addr
	Direct   bool
	Hardware string
	Shared   []byte   // its ad, which need not be UTF-8
	Slots    [][]byte // how each root slot differs from that
}

// A Machine is a record that has been parsed. It never changes.
type Machine struct {
	Record
	Ad     *classad.Ad
	Offers []*negotiator.Offer // one for each of the slots
	cpus   int64
}

// Parse checks a record.
func Parse(record Record) (_ *Machine, err error) {
	m := &Machine{Record: record}
	if m.Ad, err = job.Packed(record.Shared).Unpack(nil); err != nil {
		return nil, err
	}
	for i, own := range record.Slots {
		ad, err := job.Packed(own).Unpack(m.Ad)
		if err != nil {
			return nil, err
		}
		m.Offers = append(m.Offers, &negotiator.Offer{Machine: m.Name, Slot: i + 1, Ad: ad, Free: match.Of(ad), Serves: m.Serves})
		m.cpus += m.Offers[i].Free.Cpus
	}
	if m.Offers == nil {
		return nil, errors.New("it has no slot")
	}
	return m, nil
}

// A Sleeper is a machine, and how the tries to wake it stand. Copies are independent.
type Sleeper struct {
	*Machine
	Matched  []int64   // for each slot, when a job last wanted it, or 0; replaced, never changed
	Called   time.Time // when the present try began, or zero
	Problem  string    // why the last one failed
	failures int
	rests    time.Time // until then it gets no other try
}

// Fail ends a try. The pause before the next one doubles each time.
func (s *Sleeper) Fail(now time.Time, settings *Settings, problem string) {
	const mostDoublings = 5
	s.rests = now.Add(settings.Interval << min(s.failures, mostDoublings))
	s.Called, s.Matched, s.Problem, s.failures = time.Time{}, nil, problem, s.failures+1
}

// Notes returns what a slot's ad says beyond the record. Slots count from 0.
func (s *Sleeper) Notes(slot int) *job.Changes {
	var notes job.Changes
	activity := power.Asleep
	if s.Problem != "" {
		activity = power.Unwoken
		notes.Text(power.WakeProblem, s.Problem)
		notes.Int("NextWakeTime", s.rests.Unix())
	}
	if !s.Called.IsZero() {
		activity = power.Waking
	}
	notes.Text("Activity", activity)
	notes.Int("EnteredCurrentActivity", max(s.Since.Unix(), s.Called.Unix()))
	for i, at := range s.Matched {
		if at != 0 && i == slot {
			notes.Int(power.LastMatch, at)
		}
		if at != 0 && slot == 0 && len(s.Matched) > 1 {
			notes.Int(fmt.Sprintf("slot%d_%s", i+1, power.LastMatch), at)
		}
	}
	return &notes
}

// SlotAd returns the whole ad of a slot.
func (s *Sleeper) SlotAd(slot int) *classad.Ad {
	ad, _ := s.Notes(slot).Packed().Unpack(s.Offers[slot].Ad) // it was packed here
	return ad
}

// willing reports whether ROOSTER_UNHIBERNATE holds for any slot.
func (s *Sleeper) willing(now time.Time, settings *Settings) bool {
	for slot := range s.Offers {
		if (classad.Env{My: s.SlotAd(slot), Now: now}).Eval(settings.Unhibernate).IsTrue() {
			return true
		}
	}
	return false
}
