package why

import (
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Survey fills in how another pool's machines stand to a job, given as that pool sees it.
func Survey(prospect *wire.FlockProspect, facts Facts) {
	in := inquire(facts)
	s := in.survey()
	prospect.Surveyed, prospect.Slots, prospect.Free = true, int64(len(facts.Pool.Machines)), int64(len(s[Free]))
	prospect.Suitable = int64(s.suitable())
	if prospect.Suitable == 0 && prospect.Slots > 0 {
		prospect.Obstacle = in.obstacle().waitsBecause()
	}
}

// Promising reports whether a job may come to run in a pool, for all that is known.
func Promising(p *wire.FlockProspect) bool {
	return p.Bar == "" && p.Pool.GetState() == wire.FlockPool_CONNECTED && (!p.Surveyed || p.Suitable > 0)
}

// FlockFault returns why no job goes to a pool and what to do about it, or nothing if jobs do.
func FlockFault(pool *wire.FlockPool) (cause, remedy string) {
	const invite = "have its administrator run `kuntur invite --role flock`, and then run `kuntur flock TOKEN` on this access point"
	switch pool.GetState() {
	case wire.FlockPool_UNREACHABLE:
		return "the schedd has no connection to its manager: " + pool.Trouble, "the schedd keeps trying"
	case wire.FlockPool_UNUSED:
		return "FLOCK_TO does not name it", "add it there, and run condor_reconfig"
	case wire.FlockPool_LEAVING:
		return "the schedd is leaving it", "to go back, " + invite
	case wire.FlockPool_REVOKED:
		return "it has revoked this schedd", "to go back, " + invite
	case wire.FlockPool_UNINVITED:
		return "FLOCK_TO names it, but it has not invited this schedd", invite
	}
	return "", ""
}

// hindered returns why a job does not go to a pool, or "".
func hindered(p *wire.FlockProspect) (cause, remedy string) {
	switch cause, remedy := FlockFault(p.Pool); {
	case p.Bar != "":
		return p.Bar, ""
	case cause != "":
		return cause, remedy
	case p.Surveyed && p.Slots == 0:
		return "that pool has no machine", ""
	case p.Surveyed && p.Suitable == 0:
		return "no machine there fits: " + p.Obstacle, ""
	}
	return "", ""
}

// awaitsFlock explains a job that only another pool could run.
func (in *inquiry) awaitsFlock() *Explanation {
	prospects := in.Standing.GetFlock()
	at := slices.IndexFunc(prospects, func(p *wire.FlockProspect) bool { return Promising(p) && p.Suitable > 0 })
	if in.status != job.Idle || at < 0 || in.Pool.Trouble != "" || in.Standing.GetHindrance().GetBound() == wire.Hindrance_MAX_JOBS_RUNNING ||
		in.survey().suitable() > 0 {
		return nil
	}
	here := "no machine of this pool can run it"
	if in.Standing.GetUnmanaged() {
		here = "its schedd cannot reach this pool's manager"
	}
	return in.say("flocking", waiting+"%s, and it waits for a slot in the pool %s", here, prospects[at].Pool.Name).
		fix("It needs no change, and starts when that pool has room for it")
}

// nowhereToFlock explains a job whose own pool has no machine, so that what the others have against it is the cause.
func (in *inquiry) nowhereToFlock() *Explanation {
	prospects := in.Standing.GetFlock()
	if len(prospects) == 0 || slices.ContainsFunc(prospects, Promising) {
		return nil
	}
	return in.say("nowhere to flock", waiting+"the pool has no machine that runs jobs%s", in.norAbroad()).
		fix("Mend that, or get the command that joins a machine to this pool", []string{"kuntur", "invite"})
}

func (in *inquiry) noteFlock(e *Explanation) {
	if pool := in.has.Text("RemotePool"); pool != "" {
		e.add("It has flocked to the pool %s", pool)
	}
	for _, p := range in.Standing.GetFlock() {
		switch cause, remedy := hindered(p); {
		case remedy != "":
			e.add("It does not flock to %s: %s; %s", p.Pool.Name, cause, remedy)
		case cause != "" && e.Cause == "nowhere to flock":
		case cause != "":
			e.add("It does not flock to %s: %s", p.Pool.Name, cause)
		case !p.Surveyed:
			e.add("It may flock to %s, whose machines were not listed", p.Pool.Name)
		case p.Free == 0:
			e.add("It may flock to %s, which has %s that could run it, and none with room", p.Pool.Name, phrase.Count(p.Suitable, "machine"))
		default:
			e.add("It may flock to %s, which has %s with room for it; that pool's priorities and limits decide", p.Pool.Name, phrase.Count(p.Free, "machine"))
		}
	}
}

// norAbroad continues a warning that no machine of this pool can run a job.
func (in *inquiry) norAbroad() (text string) {
	for _, p := range in.Standing.GetFlock() {
		cause, _ := hindered(p)
		text += fmt.Sprintf("; nor does it flock to %s: %s", p.Pool.Name, cause)
	}
	return text
}
