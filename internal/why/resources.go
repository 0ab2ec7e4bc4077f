package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// noun returns what to call some machines: they are slots if any is only a part of its computer.
func noun(machines []*Machine) string {
	if slices.ContainsFunc(machines, func(m *Machine) bool { return m.partial }) {
		return "slot"
	}
	return "machine"
}

// requested returns the resource of a clause that a request_ command adds.
func requested(c Clause) (name string) {
	text := c.Expr.String()
	if strings.HasPrefix(impliedBy(text), "request_") {
		_, name, _ = strings.Cut(text, " >= Request")
	}
	return name
}

const requiresGPUs = "require_gpus"

// lacksCustom explains a clause that asks for more of a custom resource than there is anywhere, or returns nil.
func (in *inquiry) lacksCustom(x exclusion, none string) *Explanation {
	name, demanding := requested(x.Clause), impliedBy(x.Expr.String()) == requiresGPUs
	if demanding {
		name = "GPUs"
	}
	asked, isNumber := pair{in.Job, x.machines[0].whole, in.Now}.eval(in.Job.Get("Request" + name)).AsReal()
	if match.CustomIn(name) == nil || !isNumber {
		return nil
	}
	var most int64
	for _, m := range x.machines {
		most = max(most, job.Of(m.whole).Int(name))
	}
	wanted, command := fmt.Sprintf("%v of the resource %s", asked, name), "request_"+strings.ToLower(name)
	if strings.EqualFold(name, "GPUs") {
		wanted = phrase.Count(int64(asked), "GPU")
	}
	var e *Explanation
	switch _, meant := in.unknownAttribute(x.Clause); {
	case most == 0 && meant != "" && !demanding:
		e = in.say("no such resource", waiting+"it asks for %s, and %s has any (the nearest name is %s)", wanted, none, meant)
	case most == 0:
		e = in.say("no such resource", waiting+"it asks for %s, and %s has any", wanted, none)
	case float64(most) < asked:
		e = in.say(command+" too large", waiting+"it asks for %s, and %s has more than %d", wanted, none, most)
	case demanding:
		e = in.say("unsuitable GPUs", waiting+"it asks for %s with %s, and %s has that", wanted, show(in.Job.Get("RequireGPUs")), none)
	default:
		return nil
	}
	return in.missingDevices(e, x.machines, name)
}

// listDevices adds what the job demands of devices, and the values that the pool's devices have for the properties that the job reads.
func (in *inquiry) listDevices(e *Explanation, machines []*Machine, name string) {
	uses, _ := pair{my: in.Job}.uses(in.Job.Get("Require" + name))
	var limits []string
	for _, u := range uses {
		if u.own {
			limits = append(limits, u.name+" is "+showValue(in.has.Value(u.name)))
		}
	}
	if limits != nil {
		e.add("  In the job, %s", phrase.List(limits))
	}
	sorts := map[string][]*Machine{}
	for _, m := range machines {
		alike := map[string]int64{}
		for _, id := range match.Of(m.whole).Custom.IDs(m.whole, name) {
			var values []string
			for _, u := range uses {
				if !u.own {
					values = append(values, u.name+" "+showValue(match.Properties(m.whole, name, id).Eval(u.name)))
				}
			}
			alike[phrase.List(values)]++
		}
		for values, number := range alike {
			text := phrase.Count(number, "GPU") + " with " + values
			sorts[text] = append(sorts[text], m)
		}
	}
	const mostListed = 5
	for _, text := range slices.Sorted(maps.Keys(sorts))[:min(len(sorts), mostListed)] {
		e.add("  On %s: %s", names(sorts[text]), text)
	}
}

// missingDevices adds why machines have less of a resource than they were built with.
func (in *inquiry) missingDevices(e *Explanation, machines []*Machine, name string) *Explanation {
	const mostListed = 3
	told := map[string]bool{}
	for _, m := range machines {
		has := job.Of(m.whole)
		host, problem, offline := has.Text("Machine"), has.Text(name+match.ProblemSuffix), has.Text("Offline"+name)
		if told[host] || len(told) == mostListed || problem+offline == "" {
			continue
		}
		if told[host] = true; problem != "" {
			e.add("On %s the search for %s failed, and is made again when its startd restarts: %s", host, name, problem)
		}
		if offline != "" {
			e.add("On %s, its administrator has taken %s out of use", host, offline)
		}
	}
	return e
}

// tooDivided adds a machine that has enough of a resource, though none of its slots does.
func (in *inquiry) tooDivided(e *Explanation, x exclusion) {
	name := requested(x.Clause)
	for _, m := range x.machines {
		asked, _ := pair{in.Job, m.whole, in.Now}.eval(in.Job.Get("Request" + name)).AsReal()
		if has := job.Of(m.whole); name != "" && m.partial && has.Real("Total"+name) >= asked {
			e.add("The machine %s has enough in all, but its configuration divides it into slots, and a job gets only one", has.Text("Machine"))
			return
		}
	}
}

// customInUse adds the custom resources that a job waits for on a machine that would otherwise have room.
func (in *inquiry) customInUse(e *Explanation, m *Machine) {
	needs := match.Consumption(in.Job, m.whole, in.Now).Custom
	for _, name := range match.CustomNames(m.whole) {
		free := match.Consumption(in.Job, m.free, in.Now).Custom.Count(name)
		if free < needs.Count(name) {
			e.add("It needs %d of the %s there, and %d that suit it are free", needs.Count(name), name, free)
		}
	}
}

// acceptAnyGPU answers the clause of require_gpus, which the slot has too, and so cannot just be left out.
func (r *repair) acceptAnyGPU(c Clause, slot *classad.Ad) bool {
	has, asked := job.Of(slot).Int("GPUs"), job.Attributes{My: r.ad, Target: slot, Now: r.Now}.Int("RequestGPUs")
	switch {
	case impliedBy(c.Expr.String()) != requiresGPUs:
		return false
	case asked > has:
		return r.set("RequestGPUs", classad.Int(has))
	case job.Of(r.ad).Bool("RequireGPUs", false):
		return false
	}
	r.ad.SetValue("RequireGPUs", classad.Bool(true))
	r.changes = append(r.changes, "accept any GPU")
	return true
}
