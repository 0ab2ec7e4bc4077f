package status

import (
	"bufio"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type layout = report.AdColumn

// A view is one of the tool's tables.
type view struct {
	flag, help string
	test       string // picks its ads
	adType     string // their MyType, if they are not slots
	nameWidth  int    // the least; 0 for the usual, fixed width
	// columns are lines of a print-format file, which follow the name. Without any, it has the usual columns.
	columns []string
	summary func() summary // nil for none
}

const (
	platformColumns = "OpSys WIDTH -10 FIT PRINTF %s\nArch WIDTH -8 FIT PRINTF %s"
	loadColumn      = "CondorLoadAvg AS LoadAv WIDTH 6 PRINTAS LOAD_AVG OR ??"
	activityColumns = "State\nActivity WIDTH -8 FIT\n" + loadColumn
	sinceColumn     = "EnteredCurrentActivity AS '  ActvtyTime' WIDTH 12 PRINTAS ACTIVITY_TIME OR - NOPREFIX"
)

func byState() summary { return newTotals(false, false) }

func slotViews() []view {
	return []view{
		{
			flag: "se|rver", help: "show memory, disk and speed", summary: byCapacity,
			columns: []string{
				platformColumns, loadColumn, "Memory WIDTH 8 FIT PRINTF %d OR ??", "Disk WIDTH 9 FIT PRINTF %d OR ??",
				"Mips WIDTH 7 FIT PRINTF %d OR ??", "KFlops WIDTH 9 FIT PRINTF %d OR ??",
			},
		},
		{
			flag: "state", help: "show how long each slot has been in its state", summary: byActivity,
			columns: []string{
				"Cpus AS Cpu", "Memory AS ' Mem' WIDTH 5 FIT PRINTF %d OR ??", loadColumn, "KeyboardIdle AS '  KbdIdle' WIDTH 12 PRINTAS TIME OR ??",
				"State WIDTH -7 FIT", "EnteredCurrentState AS '  StateTime' WIDTH 12 PRINTAS ELAPSED_TIME OR ??", "Activity AS Activ",
				"EnteredCurrentActivity AS '  ActvtyTime' WIDTH 12 PRINTAS ELAPSED_TIME OR -",
			},
		},
		{
			flag: "gp|us", help: "list the slots that have GPUs", test: "GPUs > 0 || AssignedGPUs isnt undefined", summary: byActivity, nameWidth: 4,
			columns: []string{
				"State AS ST PRINTAS ACTIVITY_CODE", "RemoteUser AS User OR _", "GPUs PRINTF %4d",
				"GPUs_GlobalMemoryMb ?: CUDAGlobalMemoryMb ?: max(evalInEachContext(GlobalMemoryMb, AvailableGPUs)) AS GPU-Memory PRINTAS READABLE_MB OR _",
				gpuNames + " AS GPU-Name PRINTAS UNIQUE OR _",
			},
		},
		{
			flag: "ja|va", help: "list the slots that have Java", test: "HasJava", summary: byState,
			columns: []string{"JavaVendor WIDTH -10 FIT", "JavaVersion WIDTH -6 FIT", activityColumns, "Memory AS Mem WIDTH 4 FIT PRINTF %d OR ??", sinceColumn},
		},
		{
			flag: "vm", help: "list the slots that run virtual machines", test: "HasVM", summary: byState,
			columns: []string{
				"VM_Type AS VmType WIDTH -6 FIT", "VM_Networking_Types AS Network WIDTH -9 FIT PRINTF %s", activityColumns,
				"VM_Memory AS VMMem WIDTH 5 FIT PRINTF %d OR ??", sinceColumn,
			},
		},
		{
			flag: "of|fline", help: "list the slots that sleep, or have a universe offline", test: "Offline =?= true || size(OfflineUniverses) != 0", summary: byState,
			columns: []string{`ifThenElse(Offline =?= true, {strcat("all (", Activity, ")")}, OfflineUniverses) AS 'Offline Universes' PRINTAS STRINGS_FROM_LIST`},
		},
		{
			flag: "ab|sent", help: "list the slots marked as absent", test: "Absent", summary: byState,
			columns: []string{platformColumns, "LastHeardFrom AS 'Went Absent' PRINTAS DATE", "ClassAdLifetime AS 'Will Forget' PRINTAS DUE_DATE"},
		},
		{
			flag: "br|oken", help: "list the broken slots, and why", test: "size(SlotBrokenReason) > 0", nameWidth: 4,
			columns: []string{"SlotBrokenCode AS Code PRINTF %4d", "SlotBrokenReason AS Reason"},
		},
	}
}

func byCapacity() summary {
	return newSums(`strcat(Arch, "/", OpSys)`,
		sumOf("Machines", "1"), sumOf("Avail", `State == "Claimed" || State == "Unclaimed"`), term{" Memory", 11, classad.MustParse("Memory")},
		sumOf("       Disk", "Disk"), sumOf("       MIPS", "Mips ?: 0"), sumOf("     KFLOPS", "KFlops ?: 0"))
}

func byActivity() summary {
	in := func(heading, state string) term { return sumOf(heading, `State == "`+state+`"`) }
	return newSums("Activity", sumOf("Total", "1"), in("Owner", "Owner"), in("Unclaimed", "Unclaimed"), in("Claimed", "Claimed"),
		in("Preempting", "Preempting"), in("Matched", "Matched"), in(" Drain", "Drained"), in("Backfill", "Backfill"),
		sumOf("BkIdle", `BackfillSlot =?= true && State == "Unclaimed"`))
}

func daemonViews() []view {
	jobs := func(prefix string) []string {
		return []string{
			"Machine AS 'Machine     '", prefix + "RunningJobs AS RunningJobs PRINTF %11d",
			prefix + "IdleJobs AS '  IdleJobs' PRINTF %10d", prefix + "HeldJobs AS '  HeldJobs' PRINTF %10d",
		}
	}
	views := []view{
		{flag: "sc|hedd", adType: wire.ScheddAd, nameWidth: 15, columns: jobs("Total"), summary: func() summary {
			return newSums(`""`, sumOf(" TotalRunningJobs", "TotalRunningJobs"),
				sumOf("     TotalIdleJobs", "TotalIdleJobs"), sumOf("     TotalHeldJobs", "TotalHeldJobs"))
		}},
		{flag: "subm|itters", adType: wire.SubmitterAd, nameWidth: 15, columns: jobs(""), summary: func() summary {
			return newSums("Name", term{"RunningJobs", 10, classad.MustParse("RunningJobs")}, sumOf("  IdleJobs", "IdleJobs"), sumOf("  HeldJobs", "HeldJobs"))
		}},
		{flag: "m|aster", adType: wire.MasterAd, nameWidth: 12, columns: []string{
			"CondorVersion AS Version WIDTH -14 FIT PRINTAS CONDOR_VERSION", "DetectedCpus AS Cpus PRINTF %4d OR ??",
			"DetectedMemory AS '  Memory' WIDTH 10 PRINTAS READABLE_MB", "DaemonStartTime AS '   Uptime' WIDTH 13 FIT PRINTAS ELAPSED_TIME",
		}},
		{flag: "col|lector", adType: wire.CollectorAd, nameWidth: 4, columns: append(append([]string{"Machine WIDTH -18 FIT"}, jobs("")[1:3]...), "HostsTotal PRINTF %10d")},
		{flag: "ne|gotiator", adType: wire.NegotiatorAd, nameWidth: 12, columns: []string{
			"LastNegotiationCycleEnd0 AS LastCycleEnd PRINTAS DATE RIGHT", "LastNegotiationCycleDuration0 AS (Sec) PRINTF %d",
			"LastNegotiationCycleCandidateSlots0 AS '  Slots' PRINTF %d", "LastNegotiationCycleActiveSubmitterCount0 AS Submitrs PRINTF %d",
			"LastNegotiationCycleNumSchedulers0 AS Schedds PRINTF %d", "LastNegotiationCycleNumIdleJobs0 AS '   Jobs' PRINTF %d",
			"LastNegotiationCycleMatches0 AS Matches PRINTF %d", "LastNegotiationCycleRejections0 AS Rejections PRINTF %d",
		}},
		{flag: "acc|ounting", adType: wire.AccountingAd},
		{flag: "an|y", adType: wire.AnyAds},
		{flag: "ge|neric", adType: wire.GenericAds},
		{flag: "sto|rage", adType: "Storage"},
		{flag: "lic|ense", adType: "License"},
		{flag: "gr|id", adType: "Grid", nameWidth: 34, columns: []string{
			"NumJobs PRINTF %7d", "SubmitsAllowed AS Allowed PRINTF %7d", "SubmitsWanted AS ' Wanted' PRINTF %7d",
			"RunningJobs PRINTF %11d", "IdleJobs PRINTF %8d",
		}},
		{flag: "def|rag", adType: "Defrag"},
	}
	for i := range views {
		views[i].help = "list the ads whose MyType is " + views[i].adType
		if views[i].adType == wire.AnyAds {
			views[i].help = "list the ads of every type"
		}
	}
	return views
}

func (v view) name() string { return strings.Replace(v.flag, "|", "", 1) }

// table returns the tool's own table, or nil for -totals.
func (o *options) table(out *bufio.Writer, onTerminal bool) report.Printer {
	style := report.Plain()
	style.AfterHeader, style.MaxWidth = "\n", max(o.output.Width-1, 0)
	switch {
	case o.totals:
		return nil
	case o.compact && o.view.name() == "gpus":
		return newGPUMachines(out, style, o.output.Appended())
	case o.compact && o.claimed:
		return o.output.Table(out, style, report.Columns("Machine AS 'Machine     '", "OpSys AS Platform PRINTAS PLATFORM",
			"NumDynamicSlots ?: 1 AS Slots PRINTF %d", "ChildRemoteUser ?: RemoteUser AS Users PRINTAS UNIQUE")...)
	case o.compact:
		return newMachines(out, style, o.output.Appended())
	}
	return o.output.Table(out, style, o.columns(onTerminal)...)
}

// summary returns the totals that belong under the table, or nil.
func (o *options) summary() summary {
	switch {
	case o.view.flag == "":
		return newTotals(o.claimed, o.compact && !o.totals)
	case o.view.summary == nil:
		return nil
	}
	return o.view.summary()
}

func (o *options) columns(onTerminal bool) []layout {
	const widestName = 34
	others := 62
	if o.claimed {
		others = 64
	}
	name := layout{Heading: "Name", Width: widestName}
	switch {
	case o.view.adType != "" && o.view.columns == nil:
		return report.Columns(`MyType ?: "None" AS MyType WIDTH -18 FIT`, `TargetType ?: "None" AS TargetType WIDTH -18 FIT`, "Name WIDTH -41 FIT")
	case onTerminal, o.view.nameWidth > 0:
		name.Width, name.Grow = o.view.nameWidth, true
	case o.output.Width > 0:
		name.Width = min(max(o.output.Width-others, 12), widestName)
	}
	if o.view.columns != nil {
		return append([]layout{report.Of("Name", report.Text, name)}, report.Columns(o.view.columns...)...)
	}
	columns := []layout{
		report.Of("Name", report.Text, name),
		report.Of("OpSys", report.Text, layout{Heading: "OpSys", Width: 10}),
		report.Of("Arch", report.Text, layout{Heading: "Arch", Width: 8}),
	}
	load := report.Of("CondorLoadAvg", report.Fixed(3), layout{Heading: "LoadAv", Width: 6, Right: true, Truncate: true, Missing: report.Unknown})
	if o.claimed {
		return append(columns, load,
			report.Of("RemoteUser", report.Text, layout{Heading: "RemoteUser", Width: 20, Missing: report.Unknown}),
			report.Of("ClientMachine", report.Text, layout{Heading: "ClientMachine", Width: 16, Missing: report.Unknown}))
	}
	since := layout{Heading: "  ActvtyTime", Width: 12, Glued: true, Missing: "           -"}
	if o.output.Wide || o.output.Width > 100 {
		since = layout{Heading: "ActivityTime", Width: 12, Missing: "-"}
	}
	return append(columns,
		report.Of("State", report.Text, layout{Heading: "State", Grow: true, Missing: "undefined"}),
		report.Of("Activity", report.Text, layout{Heading: "Activity", Width: 8, Missing: "??"}),
		load,
		report.Of("Memory", report.Integer, layout{Heading: "Mem", Width: 4, Right: true, Missing: report.Unknown}),
		report.Of("(MyCurrentTime ?: LastHeardFrom) - EnteredCurrentActivity", report.Duration, since))
}

// summarised prints a table and totals, either of which may be nil. With no slots it prints nothing, not even headings.
type summarised struct {
	out    *bufio.Writer
	table  report.Printer
	totals summary
	wide   bool
	any    bool
}

func (s *summarised) Needs() []string {
	var needs []string
	if s.totals != nil {
		needs = s.totals.reads()
	}
	if s.table == nil {
		return append(needs, "Name")
	}
	return report.NeedsWith(s.table, needs...)
}

func (s *summarised) Add(ad *classad.Ad) {
	s.any = true
	if s.totals != nil {
		s.totals.add(ad)
	}
	if s.table != nil {
		s.table.Add(ad)
	}
}

func (s *summarised) Close() (err error) {
	if !s.any {
		return nil
	}
	if s.table != nil {
		err = s.table.Close()
	}
	if s.totals != nil {
		s.totals.print(s.out, s.wide)
	}
	return err
}
