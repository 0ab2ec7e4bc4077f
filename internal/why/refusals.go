package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// SeeksMachine reports whether a new job is to be matched at once, and not held, deferred, skipped or run on the access point.
func SeeksMachine(ad *classad.Ad, now time.Time) bool {
	has := job.Of(ad).At(now)
	return job.Status(has.Int("JobStatus")) == job.Idle && has.SeeksSlots() &&
		ad.Get("DeferralTime") == nil && !recurs(ad) && !has.Bool("IsNoopJob", false)
}

// Warning returns a line for the submit of a job that no machine could run.
func Warning(facts Facts) string {
	in := inquire(facts)
	return Printable(fmt.Sprintf("no machine now in the pool can run job %v: %s; see `kuntur why %[1]v`", in.ID, in.obstacle().waitsBecause()+in.norAbroad()))
}

// unmatched explains a job that no machine would run even if it had nothing else to do.
func (in *inquiry) unmatched() *Explanation {
	if in.status != job.Idle || in.survey().suitable() > 0 {
		return nil
	}
	e := in.tally(in.obstacle())
	if len(e.Commands) > 0 {
		return e
	}
	return in.mend(e)
}

// obstacle leads with the machines that come nearest to running the job.
func (in *inquiry) obstacle() *Explanation {
	switch s := in.survey(); {
	case len(s[Misfit]) > 0:
		return in.misfit(s[Misfit][0])
	case len(s[Refuses]) > 0:
		return in.refused(s[Refuses])
	case len(s[Rejected]) > 0:
		return in.rejected(s[Rejected])
	}
	return in.diskFull(in.survey()[DiskFull])
}

// tally adds how the whole pool stands to the job.
func (in *inquiry) tally(e *Explanation) *Explanation {
	if len(in.Pool.Machines) < 2 {
		return e
	}
	var parts []string
	for verdict, label := range [...]string{
		Rejected: "excluded by its requirements", DiskFull: "with a full scratch disk", Refuses: "refusing it",
		Misfit: "unsuitable at the size that it requests", Busy: "suitable but busy", Free: "suitable and free",
	} {
		if machines := in.survey()[verdict]; len(machines) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(machines), label))
		}
	}
	return e.add("The pool has %d %ss: %s", len(in.Pool.Machines), noun(in.Pool.Machines), phrase.List(parts))
}

func (in *inquiry) diskFull(machines []*Machine) *Explanation {
	e := in.say("full scratch disk", waiting+"the scratch disk is full on %s", names(machines))
	for _, m := range machines[:min(len(machines), 3)] {
		if has := job.Of(m.whole); has.Int("ScratchDirsPending") > 0 {
			e.add("On %s, %d old scratch directories could not be removed: %s", m.Name, has.Int("ScratchDirsPending"), has.Text("ScratchDirsPendingReason"))
		}
	}
	return e.fix("Free some space under EXECUTE there, or lower RESERVED_DISK")
}

func (in *inquiry) misfit(m *Machine) *Explanation {
	slot := m.carve(in.Job, m.whole, in.Now)
	jobs, machines := m.obstacles(in.Job, Split(in.Job, "Requirements"), slot, in.Now)
	e := in.say("slot too small", waiting+"%s suits it as a whole, but not the slot that it would get there", m.Name)
	for _, c := range jobs {
		e.add("In that slot %s, so %s fails; the clause comes from %s", phrase.List(pair{in.Job, slot, in.Now}.values(c.Expr)), show(c.Expr), in.origin(c))
	}
	for _, c := range machines {
		e.add("In that slot %s, so the machine's %s fails", phrase.List(pair{slot, in.Job, in.Now}.values(c.Expr)), show(c.Expr))
	}
	return e.add("A slot is as large as request_cpus, request_memory and request_disk say, whatever `requirements` says")
}

// An exclusion is a clause and the machines that it is not true for.
type exclusion struct {
	Clause
	machines []*Machine
}

func mostFirst(a, b exclusion) int { return cmp.Compare(len(b.machines), len(a.machines)) }

func (in *inquiry) refused(machines []*Machine) *Explanation {
	if e := cmp.Or(in.tooLate(machines), in.needsLogon(machines), in.lacksImposedRuntime(machines)); e != nil {
		return e
	}
	var refusals []exclusion
	at := map[string]int{}
	for _, m := range machines {
		for _, c := range (pair{m.whole, in.Job, in.Now}).failing(m.clauses()) {
			text := c.Expr.String()
			if _, seen := at[text]; !seen {
				at[text], refusals = len(refusals), append(refusals, exclusion{Clause: c})
			}
			refusals[at[text]].machines = append(refusals[at[text]].machines, m)
		}
	}
	slices.SortStableFunc(refusals, mostFirst)
	e := in.say("refused by machines", waiting+"every %s that suits it refuses it", noun(machines))
	for i, r := range refusals[:min(len(refusals), 4)] {
		p, rule := pair{r.machines[0].whole, in.Job, in.Now}, "Requirements"
		ref, isRef := reference(r.Expr)
		if len(r.Through) > 1 && strings.EqualFold(r.Through[1], "START") {
			rule = "START"
		}
		reason := fmt.Sprintf("%s on %s needs %s", rule, names(r.machines), show(r.Expr))
		if isRef && ownedBy(p.my, ref) {
			reason = fmt.Sprintf("%s is %v on %s", ref.Spelling, p.eval(r.Expr), names(r.machines))
		} else if user := job.Of(p.my).Text("ServesOnly"); user != "" && strings.Contains(r.Expr.String(), "ServesOnly") {
			reason = fmt.Sprintf("%s serves only %s", r.machines[0].Name, user)
		} else if slices.Contains(r.Through, job.RunsImposedImage) {
			reason, _ = in.imposes(r.machines[0])
		}
		if i == 0 {
			e.Summary = sentence(strings.TrimSuffix(e.Summary, ".") + "; " + reason)
		} else {
			e.add("Also, %s", reason)
		}
		if values := p.values(r.Expr); len(values) > 0 && (!isRef || !ownedBy(p.my, ref)) {
			e.add("For this job on %s, %s", r.machines[0].Name, phrase.List(values))
		}
		if p.mayPass(r.Clause, true) {
			e.add("That depends on the time or on what the machine is doing, so it may change by itself")
		}
	}
	return e.fix("The machines' policy is for their administrator to change")
}

func (in *inquiry) rejected(machines []*Machine) *Explanation {
	var exclusions []exclusion
	for _, c := range Split(in.Job, "Requirements") {
		x := exclusion{Clause: c}
		for _, m := range machines {
			if !(pair{in.Job, m.whole, in.Now}).eval(c.Expr).IsTrue() {
				x.machines = append(x.machines, m)
			}
		}
		if len(x.machines) > 0 {
			exclusions = append(exclusions, x)
		}
	}
	slices.SortStableFunc(exclusions, mostFirst)
	none := "no " + noun(machines)
	if len(machines) < len(in.Pool.Machines) {
		none += " with room on its scratch disk"
	}
	var e *Explanation
	switch conflict := cover(exclusions, len(machines)); len(conflict) {
	case 0:
		return in.say("unmet requirements", waiting+"%s meets its requirements, %s", none, show(in.Job.Get("Requirements")))
	case 1:
		e = in.unmet(conflict[0], none)
		in.tooDivided(e, conflict[0])
	default:
		var clauses []string
		for _, x := range conflict {
			clauses = append(clauses, show(x.Expr))
		}
		e = in.say("conflicting clauses", waiting+"%s meets %s at once, though each is met somewhere", none, phrase.List(clauses))
	}
	for _, x := range exclusions[:min(len(exclusions), 5)] {
		e.add("%s excludes %d of %s; it comes from %s", show(x.Expr), len(x.machines), phrase.Count(len(machines), noun(machines)), in.origin(x.Clause))
		in.particulars(e, x)
	}
	return e
}

// cover returns clauses that between them exclude all the machines, with none to spare.
func cover(exclusions []exclusion, machines int) (needed []exclusion) {
	excluders := map[*Machine]int{}
	for _, x := range exclusions {
		for _, m := range x.machines {
			excluders[m]++
		}
	}
	if len(excluders) < machines {
		return nil
	}
	for _, x := range slices.Backward(exclusions) {
		if slices.ContainsFunc(x.machines, func(m *Machine) bool { return excluders[m] == 1 }) {
			needed = append(needed, x)
			continue
		}
		for _, m := range x.machines {
			excluders[m]--
		}
	}
	slices.Reverse(needed)
	return needed
}

var units = [][2]string{{"request_cpus", "cores"}, {"request_memory", "MiB of memory"}, {"request_disk", "KiB of disk"}}

// unmet explains a clause that excludes every machine by itself.
func (in *inquiry) unmet(x exclusion, none string) *Explanation {
	if e := cmp.Or(in.oldWindows(x.Clause), in.lacksRuntime(x, none), in.lacksCustom(x, none)); e != nil {
		return e
	}
	p := pair{in.Job, x.machines[0].whole, in.Now}
	d, _ := p.demand(x.Clause, false)
	asked, isNumber := p.eval(d.right).AsReal()
	offered := in.offered(x, d.left)
	for _, unit := range units {
		if most, _ := offered[len(offered)-1].AsReal(); impliedBy(x.Expr.String()) == unit[0] && isNumber {
			return in.say(unit[0]+" too large", waiting+"it asks for %.0f %s, and %s has more than %.0f", asked, unit[1], none, most)
		}
	}
	if missing, meant := in.unknownAttribute(x.Clause); missing != "" && p.eval(x.Expr).IsUndefined() {
		if slices.ContainsFunc(x.machines, func(m *Machine) bool { return pair{in.Job, m.whole, in.Now}.quoted(x.Clause) != "" }) {
			meant = " (as text, it needs double quotes)"
		} else if meant != "" {
			meant = " (the nearest name is " + meant + ")"
		}
		return in.say("unknown attribute", waiting+"it requires %s, and no machine has an attribute %s%s", show(x.Expr), missing, meant)
	}
	if _, constant := x.Expr.Constant(); constant {
		return in.say("unmet clause", waiting+"its requirements include %s, which is never true", show(x.Expr))
	}
	return in.say("unmet clause", waiting+"%s meets its requirement %s", none, show(x.Expr))
}

// offered returns the distinct values that an expression has on the excluded machines, numbers last and rising.
func (in *inquiry) offered(x exclusion, expr *classad.Expr) []classad.Value {
	distinct := map[string]classad.Value{}
	for _, m := range x.machines {
		value := pair{in.Job, m.whole, in.Now}.eval(expr)
		distinct[value.String()] = value
	}
	return slices.SortedFunc(maps.Values(distinct), func(a, b classad.Value) int {
		first, _ := a.AsReal()
		second, _ := b.AsReal()
		return cmp.Or(cmp.Compare(first, second), cmp.Compare(a.String(), b.String()))
	})
}

// particulars adds what the job and the machines have for the attributes of a clause.
func (in *inquiry) particulars(e *Explanation, x exclusion) {
	if impliedBy(x.Expr.String()) == requiresGPUs {
		in.listDevices(e, x.machines, "GPUs")
		return
	}
	p := pair{in.Job, x.machines[0].whole, in.Now}
	uses, _ := p.uses(x.Expr)
	var ours, theirs []string
	for _, u := range uses[:min(len(uses), 8)] {
		if u.own {
			ours = append(ours, u.name+" is "+showValue(p.eval(u.expr)))
			continue
		}
		attribute, err := classad.Parse("TARGET." + u.name)
		if err != nil {
			continue
		}
		var values []string
		for _, value := range in.offered(x, attribute) {
			values = append(values, showValue(value))
		}
		if last := len(values) - 1; last > 3 {
			values = []string{fmt.Sprintf("one of %d values from %s to %s", last+1, values[0], values[last])}
		}
		theirs = append(theirs, u.name+" is "+strings.Join(values, " or "))
	}
	if len(ours) > 0 {
		e.add("  In the job, %s", phrase.List(ours))
	}
	if len(theirs) > 0 {
		e.add("  On %s, %s", names(x.machines), phrase.List(theirs))
	}
	if p.mayPass(x.Clause, false) {
		e.add("  That depends on the time or on what a machine is doing, so it may change by itself")
	}
}
