package submit

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// The phases of the steps that the file brings: one for each custom attribute, and one for each command's row.
const (
	customPhase = 0
	rowPhase    = 5
)

// orderedRules returns the steps that every job takes. Each attribute belongs to one of them, or to a row.
func orderedRules() []step {
	rules := []func(*builder){
		customPhase: nil,
		(*builder).siteAttributes,
		(*builder).bookkeeping,
		(*builder).universe,
		(*builder).initialDir,
		rowPhase: nil,
		(*builder).status,
		(*builder).arguments,
		(*builder).environment,
		(*builder).hosts,
		(*builder).java,
		(*builder).grid,
		(*builder).virtualMachine,
		(*builder).container,
		(*builder).transferMode,
		(*builder).executable,
		func(b *builder) { b.stream("input", "In") },
		func(b *builder) { b.stream("output", "Out") },
		func(b *builder) { b.stream("error", "Err") },
		(*builder).inputFiles,
		(*builder).outputFiles,
		(*builder).parallel,
		(*builder).plugins,
		(*builder).diskUsage,
		func(b *builder) { b.request("request_cpus", "RequestCpus", 0, "1") },
		(*builder).requestMemory,
		func(b *builder) { b.request("request_disk", "RequestDisk", kibibyte, defaultDisk) },
		func(b *builder) { b.request("request_gpus", "RequestGPUs", 0, "") },
		(*builder).gpus,
		(*builder).customResources,
		(*builder).retryRequests,
		(*builder).exitPolicy,
		(*builder).deferral,
		(*builder).idlePolicy,
		(*builder).accounting,
		(*builder).concurrencyLimits,
		(*builder).supervision,
		(*builder).credentials,
		(*builder).rank,
		(*builder).demands,
		(*builder).requirements,
		(*builder).platformChecks,
		(*builder).gridChecks,
	}
	steps := make([]step, 0, len(rules))
	for phase, run := range rules {
		if run != nil {
			steps = append(steps, step{phase: phase, run: run})
		}
	}
	return steps
}

// customAttribute applies "+Name = value".
func (b *builder) customAttribute(in *input) {
	name := in.names[0][len("MY."):]
	s := in.setting
	s.name = "+" + name
	b.used[in.key] = true
	if !b.admitAttribute(name, s) {
		return
	}
	c := b.cell(name)
	c.custom, b.touched = b.expression(s), append(b.touched, c)
	if c.custom == nil && in.key != "" {
		c.custom = classad.Literal(classad.Undefined())
	}
}

// admitAttribute holds a custom attribute to the same terms as the command that would set it.
func (b *builder) admitAttribute(name string, s setting) bool {
	switch {
	case !job.IsName(name) || isAmong(name, "true false undefined error is isnt"):
		b.fail(s, "this is not an attribute name", "start with a letter, and avoid the words of the ClassAd language")
	case isAmong(name, "Target My"):
		b.fail(s, "an attribute of this name hides "+strings.ToUpper(name)+". in expressions, so the job might never match", "choose another name")
	case isAmong(name, "ClusterId ProcId") || !b.options.DryRun && isAmong(name, "Owner User QDate GlobalJobId"):
		b.warn(s, "the queue sets this attribute itself", "remove the line")
	default:
		if s.given() && !b.options.DryRun {
			b.admit(b.commandBehind(name), s)
		}
		return true
	}
	return false
}

func (b *builder) commandBehind(attribute string) *command {
	c := commandSetting(attribute)
	resource, isRequest := cutPrefixFold(attribute, "Request")
	switch {
	case c != nil && isAmong(c.attribute, "TransferIn TransferOut TransferErr"):
		return &command{} // they are false for every job without such a file
	case c != nil:
		return c
	case isAmong(attribute, "WantParallelScheduling"):
		return &command{support: refused, except: "false"}
	case isRequest && isResource(resource) && b.matchesCustomResources():
		return findCommand("request_*")
	}
	return &command{}
}

// siteAttributes applies SUBMIT_ATTRS, whose attributes lose to all that the file says.
func (b *builder) siteAttributes() {
	for _, name := range splitList(b.host.Knob("SUBMIT_ATTRS") + "," + b.host.Knob("SUBMIT_EXPRS")) {
		name, _ = cutPrefixFold(strings.TrimPrefix(name, "+"), "MY.")
		if s := b.knob(name, ""); s.given() && b.admitAttribute(name, s) {
			c := b.cell(name)
			c.site, b.touched = b.expression(s), append(b.touched, c)
		}
	}
}

// bookkeeping sets what every job starts with.
func (b *builder) bookkeeping() {
	b.set("ClusterId", number(int64(b.cluster)))
	b.set("MyType", text("Job"))
	b.set("TargetType", text("Machine"))
	if b.options.DryRun {
		b.set("Owner", classad.Literal(classad.Undefined()))
	}
	now := number(b.host.Now.Unix())
	b.set("QDate", now)
	b.set("EnteredCurrentStatus", now)
	b.set("CondorVersion", text(version.Condor()))
	b.set("CondorPlatform", text(version.Platform()))
	b.set("JobSubmitFile", optional(b.file))
	b.set("ExitBySignal", truth(false))
	zero, noSeconds := number(0), classad.Literal(classad.Real(0))
	for name := range strings.FieldsSeq(`JobSubmitMethod ExitStatus CurrentHosts NumCkpts NumRestarts NumJobStarts
		NumJobCompletions NumSystemHolds CommittedTime CommittedSlotTime CumulativeSlotTime
		TotalSuspensions LastSuspensionTime CommittedSuspensionTime CumulativeSuspensionTime`) {
		b.setDefault(name, zero)
	}
	for name := range strings.FieldsSeq("RemoteWallClockTime RemoteUserCpu RemoteSysCpu CumulativeRemoteUserCpu CumulativeRemoteSysCpu") {
		b.setDefault(name, noSeconds)
	}
}

func (b *builder) initialDir() {
	s, dir := b.get("initialdir"), b.host.Dir
	if s.given() {
		if dir = resolve(dir, s.text); paths.StyleOf(dir) == paths.Windows && len(dir) > len(`U:\`) {
			dir = strings.TrimSuffix(dir, `\`)
		}
		for _, dir := range b.nodeNames(dir) {
			if err := b.dirs.get(dir, func() error { return isDirectory(b.host.Files, dir) }); err != nil {
				remedy := "create the directory first"
				if paths.StyleOf(unquote(s.text)) == paths.Windows && paths.StyleOf(b.host.Dir) == paths.Unix {
					remedy = "paths are the access point's, even for a job on Windows, so name a directory of this machine"
				}
				b.fail(s, "cannot use "+dir+": "+reason(err), unlessUnseen(dir, remedy))
				break
			}
		}
	}
	b.set("Iwd", text(dir))
}

func (b *builder) status() {
	status := job.Idle
	if b.boolean(b.get("hold"), false) {
		status = job.Held
		b.set("HoldReason", text("submitted on hold at user's request"))
		b.set("HoldReasonCode", number(int64(job.HoldSubmitted)))
	}
	if b.options.Spool && b.options.DryRun && status == job.Idle { // as HTCondor queues it, before it has the files
		status = job.Held
		b.set("HoldReason", text(job.SpoolingReason))
		b.set("HoldReasonCode", number(int64(job.HoldSpooling)))
	}
	b.set("JobStatus", number(int64(status)))
	if priority, ok := b.integer(b.get("priority")); ok {
		b.set("JobPrio", number(priority))
	}
	b.setDefault("JobPrio", number(0))
	// HTCondor's dry run leaves the limit out, since its schedd is told of it in another way.
	if limit, ok := b.integer(b.get("max_materialize")); ok && !b.options.DryRun {
		b.set("JobMaterializeLimit", number(limit))
	}
}
