package why

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// amount prints a weight or a priority without the digits that nobody reads.
func amount(value float64) string { return strconv.FormatFloat(math.Round(100*value)/100, 'f', -1, 64) }

// crowded explains a job that its own schedd holds back.
func (in *inquiry) crowded() *Explanation {
	h := in.Standing.GetHindrance()
	if in.status != job.Idle || h.GetBound() != wire.Hindrance_MAX_JOBS_RUNNING {
		return nil
	}
	e := in.say("MAX_JOBS_RUNNING", waiting+"its schedd runs %s, and MAX_JOBS_RUNNING is %s", phrase.Count(int64(h.Used), "job"), amount(h.Most))
	if h.Most <= 0 {
		return e.fix("No job starts until the access point's administrator raises it, and runs", reconfig())
	}
	return e.fix("It can start when one of those ends. For more at once, the access point's administrator raises the knob, and runs", reconfig())
}

func reconfig() []string { return []string{"kuntur", "reconfig"} }

var boundNames = map[wire.Hindrance_Bound]string{wire.Hindrance_CEILING: "ceiling of", wire.Hindrance_QUOTA: "quota of", wire.Hindrance_LIMIT: "concurrency limit"}

// bounded explains a job that the manager may not give any slot that suits it.
func (in *inquiry) bounded() *Explanation {
	h := in.Standing.GetHindrance()
	if in.status != job.Idle {
		return nil
	}
	used, needed, most := amount(h.GetUsed()), amount(h.GetNeeded()), amount(h.GetMost())
	remedy := "It can start when others of those jobs end. For more at once, "
	if h.GetNeeded() > h.GetMost() {
		remedy = "It needs more than the whole, so it will not start until it asks for less, or "
	}
	if h.GetKeptFor() != "" {
		return in.say("room kept", waiting+"what is free of the %s %s is kept for a larger job of %s", boundNames[h.Bound], h.Name, h.KeptFor).
			add("That job needs much of it at once, and would never start if each part that came free were given away").
			fix("It needs no change, and can start once that job has, and there is room again")
	}
	switch h.GetBound() {
	case wire.Hindrance_CEILING:
		return in.say("ceiling", waiting+"its submitter, %s, has a ceiling of %s, with %s in use, and it needs %s", h.Name, most, used, needed).
			fix(remedy+"the pool's administrator lifts the ceiling", []string{"kuntur", "userprio", "-setceiling", h.Name, "-1"})
	case wire.Hindrance_QUOTA:
		return in.say("group quota", waiting+"the group %s has a quota of %s, with %s in use, and it needs %s", h.Name, most, used, needed).
			add("It is accounted under %s, and the group accepts no surplus", h.Own.GetSubmitter()).
			fix(fmt.Sprintf("%sthe pool's administrator raises %s or sets GROUP_ACCEPT_SURPLUS_%s, and runs", remedy, h.Knob, h.Name), reconfig())
	case wire.Hindrance_LIMIT:
		if h.Problem != "" {
			return in.say("concurrency limit", waiting+"its concurrency limit %s has no valid bound", h.Name).add("%s", h.Problem).
				fix("The pool's administrator mends that, and runs", reconfig())
		}
		return in.say("concurrency limit", waiting+"the concurrency limit %s is %s, with %s in use, and it needs %s", h.Name, most, used, needed).
			fix(fmt.Sprintf("%sthe pool's administrator raises %s, and runs", remedy, h.Knob), reconfig())
	case wire.Hindrance_RECOUNT:
		return in.say("manager restarted", waiting+"the pool's manager has just started, and cannot yet tell how much of its limit, quota or ceiling is in use").
			add("It has not heard from %s", h.Name).fix("It needs no change: the manager waits for half a minute at most")
	}
	return nil
}

// keptFrom explains a job that would fit now, but only where room is being gathered for another.
func (in *inquiry) keptFrom() *Explanation {
	kept := in.Standing.GetHindrance().GetKept()
	if in.status != job.Idle || len(kept) == 0 {
		return nil
	}
	free, keeper := in.survey()[Free], func(m *Machine) string { return kept[job.Of(m.whole).Text("Name")] }
	if len(free) == 0 || slices.ContainsFunc(free, func(m *Machine) bool { return keeper(m) == "" }) {
		return nil
	}
	return in.say("room kept", waiting+"what is free on %s is kept for a larger job of %s, who has the better right", names(free), keeper(free[0])).
		fix("It needs no change: the room is kept only until that job starts, and is given up in between if that takes long")
}

// outranked explains a job whose machines go to another submitter first.
func (in *inquiry) outranked() *Explanation {
	own, rival := in.Standing.GetHindrance().GetOwn(), in.Standing.GetHindrance().GetRival()
	if in.status != job.Idle || rival == nil || len(in.survey()[Free]) > 0 {
		return nil
	}
	const lead = waiting + "the machines that could run it are busy, and go first to %s, "
	var e *Explanation
	switch {
	case own.Group != rival.Group:
		e = in.say("group's share", lead+"whose group has the better right", rival.Submitter)
		for _, p := range []*wire.Position{own, rival} {
			e.add("The group %s has %s in use, of a quota of %s", p.Group, amount(p.GroupUsed), amount(p.Quota))
		}
	case rival.Floor > 0 && rival.Used <= rival.Floor:
		e = in.say("another's floor", lead+"who is guaranteed %s", rival.Submitter, amount(rival.Floor))
	case rival.Priority < own.Priority:
		e = in.say("worse priority", lead+"who has a better priority than %s", rival.Submitter, own.Submitter)
	default:
		e = in.say("share in use", lead+"since %s already has its share", rival.Submitter, own.Submitter)
	}
	for _, p := range []*wire.Position{own, rival} {
		e.add("The submitter %s has priority %s and %s in use", p.Submitter, amount(p.Priority), amount(p.Used))
	}
	return e.fix("It needs no change: a lower priority is better, and one rises with use. To see everyone's", []string{"kuntur", "userprio"})
}
