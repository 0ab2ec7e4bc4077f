package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/cron"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// A hold is a held job's explanation in the making. Its remedy is what must come before the release.
type hold struct {
	*inquiry
	*Explanation
	code   job.HoldCode
	reason string
	errno  syscall.Errno // the subcode, for a hold about a file
}

func (in *inquiry) held() *Explanation {
	if in.status != job.Held {
		return nil
	}
	h := &hold{inquiry: in, code: job.HoldCode(in.has.Int("HoldReasonCode")), reason: in.has.Text("HoldReason"), errno: syscall.Errno(in.has.Int("HoldReasonSubCode"))}
	h.Explanation = in.say("held: "+h.code.String(), "is held: %s", h.reason)
	h.add("It has been held since %s, with code %d (%v) and subcode %d", in.when(in.time("EnteredCurrentStatus")), h.code, h.code, in.has.Int("HoldReasonSubCode"))
	if in.has.AwaitsInputs() {
		h.add("One of HTCondor's own clients queued it, and is to send its input files afterwards. Nothing else releases it")
		return h.fix("If that client has stopped, have it call Schedd.spool again, or else remove the job and submit it again", h.command("rm"))
	}
	h.diagnose()
	h.release()
	return h.Explanation
}

func (h *hold) diagnose() {
	if h.fromGrid() {
		return
	}
	switch h.code {
	case job.HoldByUser, job.HoldSubmitted:
		h.fix("To release it")
	case job.HoldByJobPolicy:
		h.byJobPolicy()
	case job.HoldBySystemPolicy:
		h.fired(h.Explanation, h.reason)
		h.fix("To release it")
	case job.HoldByMachine:
		h.add("The policy of %s did that, by its PREEMPT and WANT_HOLD", h.has.Text("LastRemoteHost")).fix("Once the job is within that policy")
	case job.HoldCannotExecute:
		h.cannotExecute()
	case job.HoldBadImage:
		h.fix("Once its image is there to be used")
	case job.HoldBadDirectory:
		directory := job.AsRun(h.Job).Text("Iwd")
		h.fix("Once its user can enter " + directory)
		if h.canMake() {
			h.fix("To make the directory and try again", []string{"mkdir", "-p", directory})
		}
	case job.HoldCannotOpenIn, job.HoldInputTransfer:
		h.fix("Once that input is in place and can be read")
		if strings.Contains(h.reason, paths.CannotHold) {
			h.fix("Rename that file and submit the job again. Or give the job the new name with `kuntur qedit`, and then")
		}
	case job.HoldCannotOpenOut, job.HoldOutputTransfer:
		h.badOutput()
	case job.HoldInputTooLarge:
		h.fix("To lift the limit and try again", h.edit("MaxTransferInputMB", -1))
	case job.HoldOutputTooLarge:
		h.fix("To lift the limit and run it again", h.edit("MaxTransferOutputMB", -1))
	case job.HoldOutOfResources:
		h.outOfResources()
	case job.HoldJobDuration:
		h.overtime("AllowedJobDuration")
	case job.HoldExecuteDuration:
		h.overtime("AllowedExecuteDuration")
	case job.HoldMissedDeferral:
		h.fix("To run it late", h.edit("DeferralWindow", max(h.Now.Unix()-h.has.Int("DeferralTime"), 0)+86400))
	case job.HoldBadCron:
		h.badCron()
	case job.HoldCannotCheckpoint:
		h.fix("Once its checkpoint files can be stored")
	default:
		h.fix("Once that is mended")
	}
}

func (h *hold) cannotExecute() {
	switch {
	case h.has.Int("JobUniverse") == job.Java:
		h.cannotStartJVM()
	case strings.Contains(h.reason, " in the container") || h.has.Text("Cmd") == "":
		h.fix("Once its image can run its executable")
	case h.errno != syscall.ENOENT && h.strayedToUnix():
	case strings.Contains(h.reason, "chmod +x"):
		h.fix("To mark it as executable and try again", []string{"chmod", "+x", h.path("Cmd")})
	case h.errno == syscall.ENOENT && !h.has.Bool("TransferExecutable", true):
		h.add("With transfer_executable = false, the executable must be a whole path on the execute machine, whose PATH is not searched")
		h.fix("Once that machine has it")
	default:
		h.fix("Once its executable, " + h.path("Cmd") + ", can be run")
	}
}

// release ends the remedy with a release, and says what else might bring one.
func (h *hold) release() {
	automatic := h.Job.Get("PeriodicRelease")
	if value, constant := automatic.Constant(); constant && !value.IsTrue() {
		automatic = nil
	}
	switch {
	case h.Standing.GetReleasedTooOften():
		h.add("It has been held %s, which is past the site's SYSTEM_MAX_RELEASES", phrase.Count(h.has.Int("NumHolds"), "time"))
		h.fix("Only a superuser of the queue can release it. Otherwise remove it and submit it again")
		return
	case h.Standing.GetForecast().GetAction() == "release" || h.Standing == nil:
	case h.code == job.HoldByUser && (automatic != nil || len(h.Standing.SiteReleases) > 0):
		h.add("No periodic release applies to a job that a user has held")
	default:
		if automatic != nil {
			h.add("Its periodic_release, %s, is not about to free it", show(automatic)).values("  Now", h.alone(), automatic)
		}
		for _, knob := range slices.Sorted(maps.Keys(h.Standing.SiteReleases)) {
			h.add("The site's %s, `%s`, is not about to free it", knob, brief(h.Standing.SiteReleases[knob]))
		}
	}
	if relapse := h.Standing.GetRelapse(); relapse != "" && h.Commands == nil {
		h.add("Released as it is, it would at once be stopped again: %s", relapse)
		h.fix("Change what that expression looks at with `kuntur qedit`, and then release it")
		return
	}
	h.Commands = append(h.Commands, h.command("release"))
}

func (in *inquiry) alone() pair { return pair{my: in.Job, now: in.Now} }

// fired adds the policy expressions that gave a reason, and returns those that are the job's own.
// A reason that is not the standard one names none, so then it takes those that are true now.
func (in *inquiry) fired(e *Explanation, reason string, attributes ...string) (own []string) {
	before := in.Job.Child()
	before.Set("JobStatus", in.Job.Get("LastJobStatus"))
	p := pair{my: before, now: in.Now}
	named := strings.HasPrefix(reason, "The job attribute ") || strings.HasPrefix(reason, "The system macro ")
	tell := func(name, whose string, expr *classad.Expr) bool {
		switch {
		case named && !strings.Contains(reason, " "+name+" expression '"), !named && !p.eval(expr).IsTrue():
			return false
		case !named:
			e.add("%s %s, %s, is true", whose, name, show(expr))
		}
		if values := in.alone().values(expr); len(values) > 0 {
			e.add("Of the attributes in %s, now %s", name, phrase.List(values))
		}
		return true
	}
	for _, attribute := range attributes {
		if expr := in.Job.Get(attribute); expr != nil && tell(attribute, "Its", expr) {
			own = append(own, attribute)
		}
	}
	rules := in.Standing.GetSiteRules()
	for _, knob := range slices.Sorted(maps.Keys(rules)) {
		if expr, err := classad.Parse(rules[knob]); err == nil && own == nil {
			tell(knob, "The site's", expr)
		}
	}
	return own
}

func (h *hold) byJobPolicy() {
	switch own := h.fired(h.Explanation, h.reason, "PeriodicHold", "OnExitHold"); {
	case slices.Contains(own, "PeriodicHold"):
		h.fix("To run it without its periodic_hold", h.edit("PeriodicHold", false))
	case own != nil:
		h.lastRun()
		h.fix("Once the cause of that exit is mended, to run it again")
	default:
		h.fix("To release it")
	}
}

// canMake reports whether the hold is for a missing directory, and not for a drive or a path of another system.
func (h *hold) canMake() bool {
	return h.errno == syscall.ENOENT && !strings.Contains(h.reason, osfile.Unseen) && !strings.Contains(h.reason, "which is a path of ")
}

func (h *hold) lastRun() {
	h.add("Its program %s, and its standard error %v", h.exit(), h.standardError())
}

func (h *hold) badOutput() {
	h.fix("Once that output can be written, to run it again")
	if h.code == job.HoldOutputTransfer && h.has.ExitedBadly() {
		h.lastRun()
		h.fix("Once the cause of that exit is mended, to run it again")
		return
	}
	outputs := strings.FieldsFunc(h.has.Text("TransferOutput"), func(r rune) bool { return r == ',' })
	made := slices.DeleteFunc(slices.Clone(outputs), func(name string) bool {
		return strings.Contains(h.reason, "did not create "+strings.TrimSpace(name)+",")
	})
	if len(made) < len(outputs) {
		h.fix("To run it again without asking for that file", h.edit("TransferOutput", classad.String(strings.Join(made, ",")).OldString()))
		return
	}
	for _, attribute := range []string{"Out", "Err"} {
		path := h.path(attribute)
		if cut := strings.LastIndexAny(path, `/\`); h.canMake() && cut > 0 && strings.Contains(h.reason, path) {
			h.fix("To make the directory for it and run it again", []string{"mkdir", "-p", path[:cut]})
		}
	}
}

func (h *hold) outOfResources() {
	const overDisk = 104
	resource, used, unit := "Memory", h.has.Int("MemoryUsage"), "MiB"
	if h.errno == overDisk {
		resource, used, unit = "Disk", (h.has.Int("DiskUsage")+1023)/1024*1024, "KiB"
	}
	used = max(used, h.has.Int("Request"+resource))
	var most int64
	for _, m := range h.Pool.Machines {
		if !h.isGrid() && match.Fits(h.Job, m.whole, h.Now) {
			most = max(most, job.Of(m.whole).Int(resource))
		}
	}
	if h.has.Text("TransformOnEvict") != "" && h.Job.Get("RetryRequest"+resource+"Index") != nil {
		h.add("The larger requests of its retry_request_%s are used up", strings.ToLower(resource))
	}
	more := 2 * used
	// The reason has been printed, and its figure comes from the size of the slot and from the true peak.
	var advised int64
	_, advice, _ := strings.Cut(h.reason, "set Request"+resource+" to ")
	if _, err := fmt.Sscan(advice, &advised); err == nil && advised > h.has.Int("Request"+resource) {
		more = advised
	}
	if most > 0 && most < more {
		h.add("The largest machine that suits it has %d %s", most, unit)
		if more = most; most <= used {
			h.fix("Once the job needs less, or a larger machine has joined")
			return
		}
	}
	h.fix(fmt.Sprintf("To run it again with %d %s", more, unit), h.edit("Request"+resource, more))
}

func (h *hold) overtime(attribute string) {
	const least = 60
	more := max(2*h.has.Int(attribute), least)
	h.add("How much longer it needed is not known").fix("To run it again with "+span(more), h.edit(attribute, more))
}

func (h *hold) badCron() {
	var words []string
	for _, field := range cron.Fields() {
		if strings.Contains(h.reason, field.Attribute+":") || strings.Contains(h.reason, field.Command+" never") {
			words = append(words, field.Attribute, `"*"`)
		}
	}
	h.add("It has %s", phrase.List(schedule(h.Job))).fix("Once its schedule is mended")
	if words != nil {
		h.fix("To run it without that part of its schedule", h.command("qedit", words...))
	}
}
