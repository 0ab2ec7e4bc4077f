package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// Policies are tried on these, which have the attributes that policies usually read, each of its type.
const (
	sampleJob job.Packed = `ClusterId = 1
ProcId = 0
Owner = "ann"
User = "ann@example.org"
AccountingGroup = "group.ann"
AcctGroup = "group"
AcctGroupUser = "ann"
Cmd = "/bin/work"
JobUniverse = 5
JobStatus = 2
JobPrio = 0
NiceUser = false
QDate = 1000
EnteredCurrentStatus = 1000
JobStartDate = 1000
JobCurrentStartDate = 1000
JobCurrentStartExecutingDate = 1000
JobRunCount = 1
NumJobStarts = 1
NumShadowStarts = 1
NumHolds = 1
HoldReason = "why"
HoldReasonCode = 1
HoldReasonSubCode = 1
LastHoldReason = "why"
LastHoldReasonCode = 1
LastJobStatus = 1
NumJobMatches = 1
JobLastStartDate = 1000
ExitCode = 1
ExitBySignal = false
RequestCpus = 1
RequestMemory = 128
RequestDisk = 1024
RequestGPUs = 1
MemoryUsage = 100
ResidentSetSize = 100000
ImageSize = 100000
DiskUsage = 100
CpusUsage = 1.0
GPUsUsage = 1.0
RemoteUserCpu = 1.0
RemoteSysCpu = 1.0
RemoteWallClockTime = 1.0
`
	sampleSlot job.Packed = `Name = "slot1@example.org"
Machine = "example.org"
SlotID = 1
SlotType = "Static"
OpSys = "LINUX"
Arch = "X86_64"
State = "Claimed"
Activity = "Busy"
EnteredCurrentState = 1000
EnteredCurrentActivity = 1000
JobStart = 1000
Cpus = 1
Memory = 128
Disk = 1024
TotalCpus = 1.0
TotalMemory = 128
TotalDisk = 1024
GPUs = 1
TotalGPUs = 1
TotalSlots = 1
TotalSlotCpus = 1
TotalSlotMemory = 128
TotalSlotDisk = 1024
TotalSlotGPUs = 1
SlotTypeID = 1
DSlotId = 1
OpSysVer = 1
MyCurrentTime = 1000
KeyboardIdle = 100
ConsoleIdle = 100
LoadAvg = 0.5
CondorLoadAvg = 0.1
TotalLoadAvg = 0.5
TotalCondorLoadAvg = 0.1
CpuBusyTime = 1
CpuIsBusy = false
ClockMin = 600
ClockDay = 1
CurrentRank = 0.0
RemoteUser = "ann@example.org"
RemoteOwner = "ann@example.org"
RemoteUserPrio = 500.0
SubmitterUserPrio = 500.0
RemoteUserResourcesInUse = 1.0
SubmitterUserResourcesInUse = 1.0
RemoteGroupQuota = 1.0
SubmitterGroupQuota = 1.0
RemoteGroupResourcesInUse = 1.0
SubmitterGroupResourcesInUse = 1.0
GroupQuota = 1.0
GroupResourcesInUse = 1.0
TotalJobRunTime = 1
TotalJobSuspendTime = 1
TotalClaimRunTime = 1
TotalClaimSuspendTime = 1
`
)

// perSlot is the prefix by which a knob is set for some slots alone.
var perSlot = source.Pattern(`^SLOT(_TYPE_)?\d+_`)

// policies returns what is wrong with expressions that parse.
func (f Settings) policies() (problems source.Problems) {
	jobAd, _ := sampleJob.Unpack(nil) // a test sees to both
	slot, _ := sampleSlot.Unpack(f.Slot)
	for _, d := range f.Config.Definitions() {
		name := perSlot().ReplaceAllString(bare(d), "")
		knob, _ := config.FindKnob(name)
		expr, err := f.Config.Expr(d.Name)
		onJobs := matches("SYSTEM_PERIODIC_* SYSTEM_ON_* JOB_DEFAULT_* APPEND_* DEFAULT_RANK START_*_UNIVERSE", name)
		if value := f.Config.Get(d.Name); knob.Name == "" && strings.HasSuffix(name, "_LIMIT") && job.IsName(value) {
			problems.Warn(d.Pos, fmt.Sprintf("%s is %.60s, which as a concurrency limit counts as 0", d.Name, value), "write a number")
		} else if _, isState := power.ParseState(value); name == "HIBERNATE" && isState && job.IsName(value) {
			problems.Add(d.Pos, fmt.Sprintf("%s is %s, which in an expression is an attribute that nothing has", d.Name, value), fmt.Sprintf("write %q, with the quotes", value))
			continue
		} else if knob.Type == config.Expression && matches("YES NO ON OFF", strings.ToUpper(value)) {
			problems.Add(d.Pos, fmt.Sprintf("%s is %s, which in an expression is an attribute that nothing has", d.Name, value), "write true or false")
		}
		if knob.Type != config.Expression && !strings.HasPrefix(name, "SYSTEM_PERIODIC_") || strings.HasSuffix(name, "_NAMES") || expr == nil || err != nil {
			continue
		}
		my, target := slot, jobAd
		if onJobs {
			my, target = jobAd, slot
		}
		switch value, missing := (classad.Env{My: my, Target: target}).Eval(expr), lacking(expr, my, target); {
		case value.Kind() == classad.ErrorKind && missing != nil:
			problems.Warn(d.Pos, fmt.Sprintf("%s evaluates to ERROR for a job and slot that lack %s", d.Name, phrase.List(missing)),
				fmt.Sprintf("give a default, as in (%s ?: 0)", missing[0]))
		case value.Kind() == classad.ErrorKind:
			problems.Add(d.Pos, d.Name+" evaluates to ERROR for an ordinary job and slot, and so is never true", "look for a misspelt function, or text compared with a number")
		case name == "HIBERNATE":
			if _, isState := power.StateOf(value); !isState && !value.IsUndefined() {
				problems.Add(d.Pos, fmt.Sprintf("%s gives %.60v, which is no state", d.Name, value), `have it give "RAM", "DISK", "OFF" or "NONE"`)
			}
		case value.Kind() == classad.StringKind && !strings.HasSuffix(name, "_REASON"):
			problems.Add(d.Pos, fmt.Sprintf("%s is the text %.60v, and not a number or a truth value", d.Name, value), "take off the quotes")
		}
		for ref := range expr.References() {
			if slot.Lookup(ref.Name) != nil || jobAd.Lookup(ref.Name) != nil {
				continue
			}
			if cause, remedy := f.explainUnknown(ref, slot, jobAd); cause != "" {
				problems.Warn(d.Pos, fmt.Sprintf("%s reads %s, %s", d.Name, ref.Spelling, cause), remedy)
			}
		}
		for _, missing := range emptyMacros(f.Config, d) {
			problems.Warn(d.Pos, fmt.Sprintf("%s uses $(%s), which is not defined", d.Name, missing), suggestMacro(f.Config, missing))
		}
	}
	return problems
}

// lacking returns the attributes that an expression reads and neither ad has, or nil if it would be an error with them too.
func lacking(expr *classad.Expr, my, target *classad.Ad) (missing []string) {
	for ref := range expr.References() {
		if my.Lookup(ref.Name) == nil && target.Lookup(ref.Name) == nil && !slices.Contains(missing, ref.Spelling) {
			missing = append(missing, ref.Spelling)
		}
	}
	for _, guess := range []classad.Value{classad.Int(1), classad.String("1")} {
		my, target := my.Child(), target.Child()
		for _, name := range missing {
			my.SetValue(name, guess)
			target.SetValue(name, guess)
		}
		if (classad.Env{My: my, Target: target}).Eval(expr).Kind() != classad.ErrorKind {
			return missing
		}
	}
	return nil
}

// explainUnknown says nothing of a name that is like no other, since jobs may have any attribute.
func (f Settings) explainUnknown(ref classad.Reference, ads ...*classad.Ad) (cause, remedy string) {
	if d, ok := f.Config.Definition(ref.Spelling); ok && d.Raw() != "" && ref.Scope != classad.Target && !f.Asked[strings.ToUpper(ref.Spelling)] {
		return "which is a setting and not an attribute", fmt.Sprintf("write $(%s), or list it in STARTD_ATTRS", ref.Spelling)
	}
	meant, near := source.Nearest(ref.Spelling, func(yield func(string) bool) {
		for _, ad := range ads {
			for name := range ad.All() {
				if !yield(name) {
					return
				}
			}
		}
	})
	if !near || f.Asked[strings.ToUpper(ref.Spelling)] {
		return "", ""
	}
	return "which neither slots nor ordinary jobs have", "did you mean " + meant + "?"
}

var plainReference = source.Pattern(`(?:^|[^$])\$\(([A-Za-z_][A-Za-z0-9_.]*)\)`)

func emptyMacros(cfg *config.Config, d *macro.Definition) (names []string) {
	for _, found := range plainReference().FindAllStringSubmatch(d.Raw(), -1) {
		_, known := config.FindKnob(found[1])
		if _, defined := cfg.Definition(found[1]); !defined && !known && !strings.EqualFold(found[1], "DOLLAR") {
			names = append(names, found[1])
		}
	}
	return names
}

func suggestMacro(cfg *config.Config, missing string) string {
	var names []string
	for _, d := range cfg.Definitions() {
		names = append(names, d.Name)
	}
	for _, knob := range config.Knobs() {
		names = append(names, knob.Name)
	}
	if meant, near := source.Nearest(missing, slices.Values(names)); near {
		return "did you mean $(" + meant + ")?"
	}
	return "define it, or give it a default: $(" + missing + ":value)"
}

// blameEmptyMacro adds the root cause to a refusal of a value in which a reference has expanded to nothing.
func blameEmptyMacro(cfg *config.Config, refusal source.Problem) source.Problem {
	for _, d := range cfg.Definitions() {
		if missing := emptyMacros(cfg, d); d.Pos == refusal.Pos && missing != nil {
			refusal.Cause += fmt.Sprintf("; it uses $(%s), which is not defined", missing[0])
			refusal.Remedy = suggestMacro(cfg, missing[0])
		}
	}
	return refusal
}
