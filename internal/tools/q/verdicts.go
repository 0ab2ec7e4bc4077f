package q

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// The headings, tables and counts of an analysis are laid out as HTCondor's, since scripts read them.

// A prospect is the machines by how they stand to one job.
type prospect struct{ rejected, refusing, ours, others, able []string }

func (a *analyst) prospectOf(ad *classad.Ad) (p prospect) {
	for _, m := range a.machines.Machines {
		into := &p.able
		switch m.Judge(ad, a.now) {
		case why.Rejected, why.Misfit:
			into = &p.rejected
		case why.Refuses, why.DiskFull:
			into = &p.refusing
		case why.Busy:
			if into = &p.others; m.Users()[job.Of(ad).Text("User")] > 0 {
				into = &p.ours
			}
		}
		*into = append(*into, job.Of(m.Whole()).Text("Name"))
	}
	return p
}

func (p prospect) matched() int { return len(p.ours) + len(p.others) + len(p.able) }

func statusOf(ad *classad.Ad) job.Status { return job.Status(job.Of(ad).Int("JobStatus")) }

// line prints text that may be a user's.
func (a *analyst) line(format string, args ...any) {
	fmt.Fprintln(a.out, why.Printable(fmt.Sprintf(format, args...)))
}

func (a *analyst) section(format string, args ...any) {
	fmt.Fprintln(a.out)
	a.line(format, args...)
}

func (a *analyst) printJobs(ctx context.Context, jobs []*classad.Ad) error {
	const many = 100
	if a.asker != nil {
		a.asker.Brief = len(jobs) > many
	}
	for _, ad := range jobs {
		explanation, err := a.explain(ctx, ad)
		if err != nil {
			return err
		}
		has, status := job.Of(ad), statusOf(ad)
		id, matched := has.ID(), has.Int("JobUniverse") != job.Local && has.Int("JobUniverse") != job.Scheduler
		if name := fmt.Sprintf("%d.%03d", id.Cluster, id.Proc); matched && (a.better || status == job.Idle) {
			a.printRequirements("job "+name, ad)
			if a.better {
				a.printConditions(name, ad)
			}
		}
		heading := fmt.Sprintf("%03d.%03d:", id.Cluster, id.Proc)
		states := [job.Suspended + 1]string{job.Running: "running", job.Removed: "removed", job.Completed: "completed", job.Held: "held", job.Suspended: "suspended"}
		if status <= job.Suspended && states[status] != "" {
			a.section("%s  Job is %s.", heading, states[status])
		}
		if status == job.Held {
			a.section("Hold reason: %s", has.Text("HoldReason"))
		}
		if last := has.Int("LastMatchTime"); last > 0 {
			a.section("Last successful match: %s", time.Unix(last, 0).Format(time.ANSIC))
		}
		if matched {
			a.printProspect(heading, a.prospectOf(ad))
		}
		fmt.Fprint(a.out, "\n", explanation.Text(), "\n")
	}
	return nil
}

func (a *analyst) printRequirements(whose string, ad *classad.Ad) {
	a.line("The Requirements expression for %s is", whose)
	a.section("    %s", ad.Get("Requirements").OldString())
}

func (a *analyst) printAttributes(heading, prefix string, ad *classad.Ad, names []string) {
	if len(names) == 0 {
		return
	}
	a.section("%s", heading)
	fmt.Fprintln(a.out)
	for _, name := range slices.Sorted(slices.Values(names)) {
		unit := map[string]string{"requestmemory": " (mb)", "requestdisk": " (kb)", "memory": " (mb)", "disk": " (kb)"}[strings.ToLower(name)]
		a.line("    %s%s = %s%s", prefix, name, ad.Get(name).OldString(), unit)
	}
}

func (a *analyst) printConditions(name string, ad *classad.Ad) {
	var only *classad.Ad
	wholes := make([]*classad.Ad, len(a.machines.Machines))
	for i, m := range a.machines.Machines {
		wholes[i] = m.Whole()
	}
	if a.narrowed() && len(wholes) == 1 {
		only = wholes[0]
	}
	own, others := why.Mentions(ad, only)
	a.printAttributes("Job "+name+" defines the following attributes:", "", ad, own)
	a.printAttributes(job.Of(only).Text("Name")+" has the following attributes:", "TARGET.", only, others)
	a.printSteps("job "+name, "         Slots", ad, wholes)
}

// printSteps counts the other side's ads that meet each of an ad's conditions.
func (a *analyst) printSteps(whose, counted string, ad *classad.Ad, others []*classad.Ad) {
	a.section("The Requirements expression for %s reduces to these conditions:", whose)
	fmt.Fprintf(a.out, "\n%s\nStep    Matched  Condition\n-----  --------  ---------\n", counted)
	for step, clause := range why.Split(ad, "Requirements") {
		met := 0
		for _, other := range others {
			if (classad.Env{My: ad, Target: other, Now: a.now}).Eval(clause.Expr).IsTrue() {
				met++
			}
		}
		a.line("%-5s  %8d  %s", fmt.Sprintf("[%d]", step), met, clause.Expr.OldString())
	}
}

func (a *analyst) printProspect(heading string, p prospect) {
	const mostNamed = 10
	a.section("%s  Run analysis summary ignoring user priority.  Of %d machines,", heading, len(a.machines.Machines))
	for _, row := range []struct {
		machines []string
		verdict  string
	}{
		{p.rejected, "are rejected by your job's requirements"}, {p.refusing, "reject your job because of their own requirements"},
		{p.ours, "match and are already running your jobs"}, {p.others, "match but are serving other users"}, {p.able, "are able to run your job"},
	} {
		if a.verbose && row.machines != nil {
			row.verdict += " [" + strings.Join(row.machines[:min(len(row.machines), mostNamed)], " ") + "]"
		}
		a.line("%7d %s", len(row.machines), row.verdict)
	}
	if len(p.rejected) == len(a.machines.Machines) {
		fmt.Fprint(a.out, "\nWARNING:  Be advised:\n   No machines matched the jobs's constraints\n")
	}
}

// A likeness is jobs that the machines cannot tell apart.
type likeness struct {
	first *classad.Ad
	jobs  []*classad.Ad
}

func (a *analyst) alike(jobs []*classad.Ad) (groups []*likeness) {
	significant, bySignature := match.JobRoots(), map[job.Packed]*likeness{}
	significant.Add(match.NamesOf("User", "JobUniverse"))
	for _, m := range a.machines.Machines {
		significant.Add(match.FollowAll(m.Whole()).Target)
	}
	for _, ad := range jobs {
		names := match.Follow(ad, significant).Own
		signature := job.Pack(match.Select(ad, names.Sorted()))
		if bySignature[signature] == nil || names[match.Everything] {
			bySignature[signature] = &likeness{first: ad}
			groups = append(groups, bySignature[signature])
		}
		bySignature[signature].jobs = append(bySignature[signature].jobs, ad)
	}
	return groups
}

func (a *analyst) printSummaries(jobs []*classad.Ad) {
	fmt.Fprintf(a.out, "Analyzing matches for %d slots\n", len(a.machines.Machines))
	fmt.Fprint(a.out, "               Autocluster    Matches     Machine     Running     Serving            \n",
		" JobId        Members/Idle Requirements Rejects Job  Users Job  Other User Available Owner\n",
		"------------- ------------ ------------ ----------- ----------- ---------- --------- -----\n")
	for _, group := range a.alike(jobs) {
		idle, p := 0, a.prospectOf(group.first)
		for _, ad := range group.jobs {
			if statusOf(ad) == job.Idle {
				idle++
			}
		}
		a.line("%-13v %-12s %12d %11d %11d %10d %9d %s", job.Of(group.first).ID(), fmt.Sprintf("%d/%d", len(group.jobs), idle),
			p.matched()+len(p.refusing), len(p.refusing), len(p.ours), len(p.others), len(p.able), job.Of(group.first).Text("Owner"))
	}
}

// unmatched returns a group's idle jobs, if no machine would run them.
func (a *analyst) unmatched(group *likeness) (ids []job.ID) {
	if !job.Of(group.first).SeeksSlots() || a.prospectOf(group.first).matched() > 0 {
		return nil
	}
	for _, ad := range group.jobs {
		if statusOf(ad) == job.Idle {
			ids = append(ids, job.Of(ad).ID())
		}
	}
	return ids
}

func (a *analyst) printUnmatchable(jobs []*classad.Ad) {
	for i, group := range a.alike(jobs) {
		if ids := a.unmatched(group); ids != nil {
			a.line("No slots match autocluster %d, jobs : %s", i+1, strings.Trim(fmt.Sprint(ids), "[]"))
		}
	}
}

// printMachines is the reverse analysis.
func (a *analyst) printMachines(jobs []*classad.Ad) {
	groups, detailed, width := a.alike(jobs), a.better && !a.summary, len("Name")
	for _, m := range a.machines.Machines {
		width = max(width, len(job.Of(m.Whole()).Text("Name")))
	}
	if !detailed {
		a.line("Analyzing matches for %d jobs", len(jobs))
		a.line("%*s Slot  Slot's Req    Job's Req     Both   ", width, "")
		a.line("%-*s Type  Matches Job Matches Slot    Match %%", width, "Name")
		a.line("%s ---- ------------ ------------ ----------", strings.Repeat("-", width))
	}
	for _, m := range a.machines.Machines {
		slot, name := m.Whole(), job.Of(m.Whole()).Text("Name")
		wanted, wanting, both := a.suitors(slot, groups)
		share := 100 * float64(both) / float64(max(len(jobs), 1))
		if !detailed {
			a.line("%-*s %-4.4s %12d %12d %10.2f", width, name, job.Of(slot).Text("SlotType"), wanted, wanting, share)
			continue
		}
		a.section("-- Slot: %s : Analyzing matches for %d Jobs in %d autoclusters", name, len(jobs), len(groups))
		a.printSlot(slot, groups)
		a.section("%s: Run analysis summary of %d jobs.", name, len(jobs))
		a.line("%5d (%.2f %%) match both slot and job requirements.", both, share)
		a.line("%5d match the requirements of this slot.", wanted)
		a.line("%5d have job requirements that match this slot.", wanting)
	}
}

// suitors counts the jobs that a slot would take, those that would take it, and those that are both.
func (a *analyst) suitors(slot *classad.Ad, groups []*likeness) (wanted, wanting, both int) {
	for _, group := range groups {
		if (job.Attributes{My: slot, Target: group.first, Now: a.now}).Bool("Requirements", false) {
			wanted += len(group.jobs)
		}
		if (job.Attributes{My: group.first, Target: slot, Now: a.now}).Bool("Requirements", false) {
			wanting += len(group.jobs)
		}
		if match.Fits(group.first, slot, a.now) {
			both += len(group.jobs)
		}
	}
	return wanted, wanting, both
}

func (a *analyst) printSlot(slot *classad.Ad, groups []*likeness) {
	firsts := make([]*classad.Ad, len(groups))
	for i, group := range groups {
		firsts[i] = group.first
	}
	var only *classad.Ad
	if len(firsts) == 1 {
		only = firsts[0]
	}
	fmt.Fprintln(a.out)
	a.printRequirements("this slot", slot)
	own, others := why.Mentions(slot, only)
	a.printAttributes("This slot defines the following attributes:", "", slot, own)
	a.printAttributes(fmt.Sprintf("Job %v has the following attributes:", job.Of(only).ID()), "TARGET.", only, others)
	a.printSteps("this slot", "       Clusters", slot, firsts)
}
