package manager

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/election"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// fewestStranded is more than one, so that no machine's own bad link moves the lead.
const fewestStranded = 2

// noteStranded is told of a machine that this standby has pointed to the leader in vain.
func (c *candidate) noteStranded(member trust.Member) {
	if member.Has(trust.Flock) { // a guest takes no commands, so no leader could show that it has one
		return
	}
	select {
	case c.stranded <- member:
	default: // it comes again
	}
}

// keepPetitioning tells one leader of those machines, by the only way that may be left.
func (c *candidate) keepPetitioning(ctx context.Context, entry *election.Candidacy, leader election.Candidate) {
	type sighting struct {
		when     time.Time
		ordinary bool
	}
	began, last := time.Now(), time.Time{}
	for sightings := map[string]sighting{}; ; {
		select {
		case member := <-c.stranded:
			if time.Since(began) < c.lease/10 { // it was pointed to the leader before
				continue
			}
			sightings[member.ID] = sighting{time.Now(), !isCandidate(&member)}
		case <-ctx.Done():
			return
		}
		if time.Since(last) < c.lease/5 {
			continue
		}
		maps.DeleteFunc(sightings, func(_ string, s sighting) bool { return time.Since(s.when) > 2*c.lease })
		if len(sightings) < fewestStranded {
			continue
		}
		petition := election.Petition{Epoch: leader.Epoch, From: c.env.Host, Machines: len(sightings)}
		for _, s := range sightings {
			petition.Ordinary = petition.Ordinary || s.ordinary
		}
		if err := entry.Petition(ctx, petition); err != nil && ctx.Err() == nil {
			c.env.Logger.Warn("cannot tell the leader that machines do not reach it", "why", err)
		}
		last = time.Now()
	}
}

// giveWayIfCutOff ends the term when machines are stranded at a standby and no other answers here. Whichever candidate
// they do reach keeps the lead once it has it, since they then answer there.
func (a *admin) giveWayIfCutOff(ctx context.Context) {
	if !flow.Pause(ctx, a.term.lease) { // for the pool to find a new leader
		return
	}
	for petition := range a.term.Petitions {
		if !a.anyoneAnswers(ctx, petition.Ordinary) {
			a.term.GiveWay(fmt.Errorf("it is cut off from the pool, of which %d machines reach %s instead", petition.Machines, petition.From))
			return
		}
		a.logger.Warn("some machines cannot reach this manager, which goes on leading since others do", "machines", petition.Machines, "they reach", petition.From)
		flow.Pause(ctx, a.term.lease/2)
	}
}

// anyoneAnswers calls the roll of the other machines, since a connection that is cut stays open for long. Candidates may
// have a network of their own, so they can be left out.
func (a *admin) anyoneAnswers(ctx context.Context, onlyOrdinary bool) bool {
	ctx, cancel := context.WithTimeout(ctx, a.term.lease/4)
	defer cancel()
	answered := make(chan struct{}, 1)
	for _, at := range a.attending("") {
		if at.member == nil || at.member.ID == a.self || onlyOrdinary && isCandidate(at.member) {
			continue
		}
		go func() {
			if _, err := at.line.Ask(ctx, &wire.Command{Verb: wire.VerbRollCall}); err == nil {
				flow.Signal(answered)
			}
		}()
	}
	select {
	case <-answered:
		return true
	case <-ctx.Done():
		return false
	}
}
