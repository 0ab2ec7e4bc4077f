package why

import (
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// oldWindows explains a clause that every machine fails, if it asks for Windows under a name that has been retired.
func (in *inquiry) oldWindows(c Clause) *Explanation {
	clause, found := job.RenameWindows(c.Expr)
	if !found {
		return nil
	}
	whole, _ := job.RenameWindows(in.Job.Get(c.attribute()))
	e := in.say("old name for Windows", waiting+"it requires %s, and %s", show(c.Expr), clause.Cause()).
		add("Today the clause is %s, and one version is `%s`", show(clause.Modern), clause.Version())
	if !slices.ContainsFunc(in.Pool.Machines, func(m *Machine) bool { return job.Of(m.whole).Text("OpSys") == job.Windows }) {
		e.add("The pool has no Windows machine at the moment, either")
	}
	return e.fix("To use today's name", in.edit(c.attribute(), whole.Modern.OldString()))
}

// noteOldWindows mentions the old names where they are not the root cause.
func (in *inquiry) noteOldWindows(e *Explanation) {
	if in.status != job.Idle || e.Cause == "old name for Windows" {
		return
	}
	for _, c := range Split(in.Job, "Requirements") {
		if renaming, found := job.RenameWindows(c.Expr); found {
			e.add("It requires %s, but %s. Today that is %s", show(c.Expr), renaming.Cause(), show(renaming.Modern))
		}
	}
}

// needsLogon explains a job that the Windows machines which suit it refuse, for want of its owner's password.
func (in *inquiry) needsLogon(machines []*Machine) *Explanation {
	for _, m := range machines {
		if (job.Attributes{My: m.whole, Target: in.Job, Now: in.Now}).Bool("NeedsNoLogon", true) {
			return nil
		}
	}
	var commands, edits []string
	for _, asked := range [][2]string{{"run_as_owner", "RunAsOwner"}, {"load_profile", "LoadProfile"}} {
		if in.has.Bool(asked[1], false) {
			commands, edits = append(commands, asked[0]), append(edits, asked[1], "false")
		}
	}
	e := in.say("needs a Windows logon", waiting+"it has %s, and on %s Kuntur does not run as %s and has no password with which to log that user on",
		phrase.List(commands), names(machines), in.has.Text("Owner"))
	if account := job.Of(machines[0].whole).Text("JobsRunAs"); account != "" {
		e.add("Jobs on %s run as %s", machines[0].Name, account)
	}
	return e.fix("To let it run under the machine's own account", in.command("qedit", edits...))
}
