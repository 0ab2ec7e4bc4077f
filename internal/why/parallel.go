package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// gang returns the nodes of a parallel job: as its schedd described them, or else those of the one part.
func (in *inquiry) gang() match.Gang {
	gang := match.Gang{Grouped: in.has.Bool("WantParallelSchedulingGroups", false)}
	for _, part := range in.Standing.GetParts() {
		if ad, err := job.Packed(part.Ad).Unpack(nil); err == nil {
			gang.Parts = append(gang.Parts, match.Part{Ad: ad, Nodes: part.Nodes})
		}
	}
	if gang.Parts == nil {
		gang.Parts = []match.Part{{Ad: in.Job, Nodes: int64(in.has.Nodes())}}
	}
	return gang
}

// roomFor counts the nodes that some machines could run together: now, or if they ran nothing else.
func roomFor(gang match.Gang, machines []*Machine, emptied bool, now time.Time) (seats []match.Seat, nodes int64) {
	rooms := make([]match.Room, len(machines))
	for i, m := range machines {
		if rooms[i].Ad = m.whole; emptied {
			rooms[i].Has = match.Of(m.whole)
		} else if job.Of(m.free).Text("RemoteUser") == "" {
			rooms[i].Has = match.Of(m.free)
		}
	}
	seats, standing := gang.Place(rooms, now)
	return seats, gang.Nodes() - standing
}

func (in *inquiry) seeksNodes() bool {
	return in.status == job.Idle && in.has.Int("JobUniverse") == job.Parallel
}

// WidthWarning returns a line for the submit of a parallel job that is wider than some machines, or "".
func WidthWarning(facts Facts, parts []*wire.Part) string {
	facts.Standing = &wire.Standing{Parts: parts}
	e := inquire(facts).tooWide()
	if e == nil {
		return ""
	}
	return fmt.Sprintf("job %v cannot start in the pool as it now is: %s; see `kuntur why %[1]v`", facts.ID, e.waitsBecause())
}

func (in *inquiry) tooWide() *Explanation {
	if !in.seeksNodes() {
		return nil
	}
	gang := in.gang()
	seats, room := roomFor(gang, in.Pool.Machines, true, in.Now)
	if room == gang.Nodes() {
		return nil
	}
	where := "the pool has"
	if gang.Grouped {
		where = "the best " + match.GroupAttribute + " has"
	}
	e := in.say("wider than the pool", waiting+"it needs %s at once, and even with nothing else to run, %s room for %d", phrase.Count(gang.Nodes(), "node"), where, room)
	if gang.Grouped && !slices.ContainsFunc(in.Pool.Machines, func(m *Machine) bool { return job.Of(m.whole).Text(match.GroupAttribute) != "" }) {
		return e.add("It has WantParallelSchedulingGroups, and no machine advertises a %s", match.GroupAttribute).
			fix("To let it use any machines", in.edit("WantParallelSchedulingGroups", false))
	}
	first := int64(0)
	for i, left := range gang.Without(seats).Parts {
		if nodes := gang.Parts[i].Nodes; left.Nodes > 0 && len(gang.Parts) > 1 {
			e.add("Of its nodes %d to %d, there is room for %d", first, first+nodes-1, nodes-left.Nodes)
		}
		first += gang.Parts[i].Nodes
	}
	in.tally(e).add("It reserves nothing, so it keeps no other job waiting")
	if room == 0 || int64(in.has.Nodes()) < gang.Nodes() {
		return e.fix("Join more machines, or ask for fewer or smaller nodes")
	}
	return e.fix("Join more machines, or to run it on fewer nodes", in.command("qedit", "MinHosts", fmt.Sprint(room), "MaxHosts", fmt.Sprint(room)))
}

// reservation names the parallel job that the manager keeps a machine for, as this job's user would, or is "".
func (in *inquiry) reservation(m *Machine) string {
	schedd, id, reserved := strings.Cut(job.Of(m.free).Text("ReservedFor"), "#")
	if own, _, _ := strings.Cut(in.has.Text("GlobalJobId"), "#"); !reserved || own == schedd {
		return id
	}
	return id + " of " + schedd
}

func (in *inquiry) awaitsNodes() *Explanation {
	if !in.seeksNodes() {
		return nil
	}
	gang, self := in.gang(), job.ID{Cluster: in.ID.Cluster}.String()
	var open, kept []*Machine
	var rival string
	for _, m := range in.Pool.Machines {
		switch holder := in.reservation(m); {
		case holder == self:
			open, kept = append(open, m), append(kept, m)
		case holder == "":
			open = append(open, m)
		case m.runs(in.Job, m.whole, in.Now):
			rival = cmp.Or(rival, holder)
		}
	}
	_, room := roomFor(gang, open, false, in.Now)
	if room == gang.Nodes() {
		return in.say("about to start", "is idle, and nothing known keeps it from starting: there is room for its %s", phrase.Count(room, "node"))
	}
	e := in.tally(in.say("gathering nodes", waiting+"it needs %s at once, and there is room now for %d of the %d", phrase.Count(gang.Nodes(), "node"), room, gang.Nodes()))
	switch {
	case kept != nil:
		return e.add("It has reserved %s, and slots that it could use are given no new jobs", names(kept)).
			fix("It needs no change, and starts when enough of the jobs that are running have ended")
	case rival != "":
		e.Cause = "behind a reservation"
		return e.add("Slots that it could use are kept for parallel job %s, which is ahead of it", rival).
			fix("It needs no change, and can reserve slots itself once that job has started")
	}
	return e.add("It has reserved nothing yet: a job does so when its user's turn has come, and its limits and quota allow all its nodes").
		fix("See how its user stands", []string{"kuntur", "userprio"})
}

// behindReservation explains an ordinary job for which there would be room.
func (in *inquiry) behindReservation() *Explanation {
	if in.status != job.Idle {
		return nil
	}
	free := in.survey()[Free]
	if len(free) == 0 || slices.ContainsFunc(free, func(m *Machine) bool { return in.reservation(m) == "" }) {
		return nil
	}
	return in.tally(in.say("behind a reservation", waiting+"the room that there is for it, on %s, is kept for parallel job %s", names(free), in.reservation(free[0]))).
		add("That job needs all its nodes at once, and would never start if each slot that came free were given away").
		fix("It needs no change, and starts when that job has its slots and there is room again")
}

func (in *inquiry) noteNodes(e *Explanation) {
	if hosts := in.has.Text("AllRemoteHosts"); hosts != "" && in.status.Active() {
		e.add("It is a parallel job, with %s: on %s", phrase.Count(strings.Count(hosts, ",")+1, "node"), phrase.List(strings.Split(hosts, ",")))
	}
	if in.has.Int("JobUniverse") == job.Parallel && in.ID.Proc > 0 {
		e.add("It is a part of parallel job %d.0, and has that one's state", in.ID.Cluster)
	}
	if clash := in.has.Text("OutputClash"); clash != "" {
		e.add("%s", clash)
	}
}
