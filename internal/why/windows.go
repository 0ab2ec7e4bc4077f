package why

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

func (m *Machine) runsWindows() bool { return job.Of(m.whole).Text("OpSys") == job.Windows }

// hasOtherSystem reports whether a machine is Windows and the job is for Unix, or the reverse.
// An edit could start the job there, but its program would not run.
func (in *inquiry) hasOtherSystem(m *Machine) bool {
	if !m.runsWindows() {
		return job.NeedsWindows(in.Job.Get("Requirements")) && in.has.Int("JobUniverse") != job.Java
	}
	_, forUnix := in.unixClause()
	return forUnix && !in.isWindowsScript()
}

// lacksItsDirectory reports whether a job that transfers nothing has a directory that a machine's system cannot name.
func (in *inquiry) lacksItsDirectory(m *Machine) bool {
	return strings.EqualFold(in.has.Text("ShouldTransferFiles"), "NO") && m.runsWindows() != (paths.StyleOf(in.has.Text("Iwd")) == paths.Windows)
}

// unixClause finds the clause that a submit on Unix adds to requirements which do not mention OpSys.
func (in *inquiry) unixClause() (Clause, bool) {
	for _, c := range Split(in.Job, "Requirements") {
		if strings.HasPrefix(c.Expr.String(), `TARGET.OpSys == "`) && !job.NeedsWindows(c.Expr) {
			return c, true
		}
	}
	return Clause{}, false
}

func (in *inquiry) isWindowsScript() bool { return paths.IsWindowsScript(in.has.Text("Cmd")) }

// strayedToUnix explains a script for Windows that a Unix machine could not execute, and reports whether the hold is that.
func (h *hold) strayedToUnix() bool {
	c, forUnix := h.unixClause()
	if !forUnix || !h.isWindowsScript() {
		return false
	}
	whole := h.Job.Get(c.attribute()).String()
	edited, err := classad.Parse(whole[:c.from] + `TARGET.OpSys == "WINDOWS"` + whole[c.to:])
	if err != nil {
		return false
	}
	h.add("Its executable has the name of a script for Windows, but it requires %s", show(c.Expr))
	if strings.EqualFold(h.has.Text("ShouldTransferFiles"), "NO") {
		h.add(`For Windows, submit it again with requirements = OpSys == "WINDOWS" and should_transfer_files = YES`)
		return false
	}
	h.fix("To run it on Windows", h.edit(c.attribute(), edited.OldString()))
	return true
}

// oldWindows explains a clause that every machine fails, if it asks for Windows under a name that has been retired.
func (in *inquiry) oldWindows(c Clause) *Explanation {
	clause, found := job.RenameWindows(c.Expr)
	if !found {
		return nil
	}
	whole, _ := job.RenameWindows(in.Job.Get(c.attribute()))
	e := in.say("old name for Windows", waiting+"it requires %s, and %s", show(c.Expr), clause.Cause()).
		add("Today the clause is %s, and one version is `%s`", show(clause.Modern), clause.Version())
	if !slices.ContainsFunc(in.Pool.Machines, (*Machine).runsWindows) {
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
