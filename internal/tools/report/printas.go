package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A function is what PRINTAS may name. It turns the value of a column's expression into
// the one to print by its format, or by the column's PRINTF. Undefined leaves the cell empty.
type function struct {
	name, format string
	build        func(*building) conversion
}

type conversion func(ad *classad.Ad, v classad.Value) classad.Value

// building gathers the attributes that a function reads.
type building struct {
	*Attrs
	cumulative bool
}

func (b *building) expr(text string) func(*classad.Ad) classad.Value {
	expr := classad.MustParse(text)
	*b.Attrs = append(*b.Attrs, Mentions(expr)...)
	return func(ad *classad.Ad) classad.Value { return classad.Eval(expr, ad) }
}

// ShortPlatform is the expression for a machine's processor and system, such as x64/Ubuntu22.
const ShortPlatform = `strcat(Arch == "X86_64" ? "x64" : Arch, "/", OpSys == "WINDOWS" ? OpSysShortName : OpSysAndVer ?: OpSys)`

// Megabytes is the expression for the size of a job.
const Megabytes = "MemoryUsage ?: (ImageSize / 1024.0)"

// RunTime returns the expression for the seconds of a job's current run, or of all its runs.
func RunTime(cumulative bool) string {
	const current = "(JobStatus == 2 || JobStatus == 6 || JobStatus == 7) && (ShadowBday ?: 0) > 0 ? (ServerTime ?: time()) - ShadowBday : 0"
	if cumulative {
		return "(" + current + ") + (RemoteWallClockTime ?: 0)"
	}
	return current
}

func functions() []function {
	return []function{
		{"ACTIVITY_CODE", "%s", activityCode},
		{"ACTIVITY_TIME", "%T", offset("MyCurrentTime ?: LastHeardFrom", -1)},
		{"BATCH_NAME", "%s", ofAd(`JobBatchName ?: (JobUniverse =?= 7 ? strcat("DAG: ", ClusterId) : strcat("NODE: ", DAGNodeName))`)},
		{"BUFFER_IO_MISC", "%s", transfers},
		{"CONDOR_PLATFORM", "%s", ofText(platform)},
		{"CONDOR_VERSION", "%s", ofText(release)},
		{"CPU_TIME", "%T", cpuTime},
		{"CPU_UTIL", "%.1f", ofAd("CommittedTime > 0 && RemoteUserCpu >= 0 ? min({100.0 * RemoteUserCpu / CommittedTime, 100.0}) : undefined")},
		{"DAG_OWNER", "%s", ofAd("isUndefined(DAGManJobId) ? Owner : DAGNodeName ?: Owner")},
		{"DATE", "%s", rendered(Date)},
		{"DUE_DATE", "%Y", offset("LastHeardFrom", 1)},
		{"ELAPSED_TIME", "%T", offset("LastHeardFrom", -1)},
		{"GRID_JOB_ID", "%s", gridJobID},
		{"GRID_RESOURCE", "%s", gridResource},
		{"GRID_STATUS", "%s", gridStatus},
		{"JOB_COMMAND", "%s", ofAd(`size(Arguments ?: "") > 0 ? strcat(Cmd, " ", Arguments) : size(Args ?: "") > 0 ? strcat(Cmd, " ", Args) : Cmd`)},
		{"JOB_DESCRIPTION", "%s", ofColumn(Command)},
		{"JOB_FACTORY_MODE", "%s", rendered(named(-1, "Errs", "Norm", "Held", "Done", "Gone"))},
		{"JOB_ID", "%s", ofAd(`strcat(ClusterId, ".", ProcId)`)},
		{"JOB_STATUS", "%-2s", ofColumn(JobState)},
		{"JOB_STATUS_RAW", "%-7s", rendered(named(1, "Idle", "Running", "Removed", "Complet", "Held", "XFerOut", "Suspend"))},
		{"JOB_UNIVERSE", "%s", rendered(Universe)},
		{"LOAD_AVG", "%s", rendered(Fixed(3))},
		{"MEMBER_COUNT", "%d", ofValue(memberCount)},
		{"MEMORY_USAGE", "%.1f", ofAd(Megabytes)},
		{"OWNER", "%s", ofAd("Owner")},
		{"PLATFORM", "%s", ofAd(ShortPlatform)},
		{"QDATE", "%s", rendered(Date)},
		{"READABLE_BYTES", "%s", rendered(readable(1))},
		{"READABLE_KB", "%s", rendered(readable(1 << 10))},
		{"READABLE_MB", "%s", rendered(readable(1 << 20))},
		{"REMOTE_HOST", "%s", ofAd("JobUniverse =?= 9 ? EC2RemoteVirtualMachineName ?: GridResource : RemoteHost")},
		{"RUNTIME", "%s", rendered(Duration)},
		{"STRINGS_FROM_LIST", "%s", ofValue(stringsFromList)},
		{"TIME", "%s", rendered(Duration)},
		{"UNIQUE", "%s", ofValue(uniqueMembers)},
	}
}

// ofAd ignores the column's own expression, and has another.
func ofAd(text string) func(*building) conversion {
	return func(b *building) conversion {
		value := b.expr(text)
		return func(ad *classad.Ad, _ classad.Value) classad.Value { return value(ad) }
	}
}

func ofColumn(column func() AdColumn) func(*building) conversion {
	return func(b *building) conversion {
		c := column()
		*b.Attrs = append(*b.Attrs, c.Needs...)
		return func(ad *classad.Ad, _ classad.Value) classad.Value { return textIf(c.Cell(nil, ad)) }
	}
}

func ofValue(convert func(classad.Value) classad.Value) func(*building) conversion {
	return func(*building) conversion {
		return func(_ *classad.Ad, v classad.Value) classad.Value { return convert(v) }
	}
}

func rendered(render Render) func(*building) conversion {
	return ofValue(func(v classad.Value) classad.Value { return textIf(render(nil, v)) })
}

func ofText(convert func(words []string) string) func(*building) conversion {
	return ofValue(func(v classad.Value) classad.Value {
		text, _ := v.AsString()
		if words := strings.Fields(text); len(words) > 1 {
			return classad.String(convert(words[1:])) // after "$CondorVersion:" or the like
		}
		return classad.Undefined()
	})
}

func textIf[Text string | []byte](text Text, ok bool) classad.Value {
	if !ok {
		return classad.Undefined()
	}
	return classad.String(string(text))
}

// offset adds the value to a time of the ad's, or takes it away.
func offset(base string, sign int64) func(*building) conversion {
	return func(b *building) conversion {
		from := b.expr(base)
		return func(ad *classad.Ad, v classad.Value) classad.Value {
			start, hasStart := from(ad).AsInt()
			if n, ok := v.AsInt(); ok && hasStart {
				return classad.Int(start + sign*n)
			}
			return classad.Undefined()
		}
	}
}

// named renders the numbers from first on by name, and others as Unk.
func named(first int64, names ...string) Render {
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		n, ok := v.AsInt()
		if n < first || n >= first+int64(len(names)) {
			return append(dst, "Unk"...), ok
		}
		return append(dst, names[n-first]...), ok
	}
}

func readable(unit float64) Render {
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		size, ok := v.AsReal()
		suffixes := []string{"B ", "KB", "MB", "GB", "TB"}
		for size *= unit; size > 1024 && len(suffixes) > 1; size /= 1024 {
			suffixes = suffixes[1:]
		}
		return fmt.Appendf(dst, "%.1f %s", size, suffixes[0]), ok && v.Kind() != classad.BoolKind
	}
}

func platform(words []string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(words[0], "-", "_"), ".")
	if rest, ok := strings.CutPrefix(name, "X"); ok {
		return "x" + rest
	}
	return name
}

func release(words []string) string {
	if at := slices.Index(words, "BuildID:"); at >= 0 && at+1 < len(words) {
		build, _, _ := strings.Cut(words[at+1], "-")
		return words[0] + "." + build
	}
	return words[0]
}

// members reads a list, or a string as a list of words.
func members(v classad.Value) (all []string, ok bool) {
	if text, ok := v.AsString(); ok {
		return Names(text), true
	}
	values, ok := v.AsList()
	for _, value := range values {
		text, _ := Any(nil, value)
		all = append(all, string(text))
	}
	return all, ok
}

func memberCount(v classad.Value) classad.Value {
	if all, ok := members(v); ok {
		return classad.Int(int64(len(all)))
	}
	return classad.Undefined()
}

func uniqueMembers(v classad.Value) classad.Value {
	all, ok := members(v)
	slices.Sort(all)
	return textIf(strings.Join(slices.Compact(all), ", "), ok)
}

func stringsFromList(v classad.Value) classad.Value {
	values, ok := v.AsList()
	var all []string
	for _, value := range values {
		if text, ok := value.AsString(); ok {
			all = append(all, text)
		}
	}
	return textIf(strings.Join(all, ", "), ok)
}

// StateLetter returns the letter for a slot's State or Activity, as a capital.
func StateLetter(word string) byte {
	switch word {
	case "":
		return ' '
	case "Backfill":
		return 'F'
	case "Benchmarking":
		return 'E'
	case "Delete":
		return 'X'
	}
	return word[0]
}

func activityCode(b *building) conversion {
	state, activity := b.Add("State"), b.Add("Activity")
	return func(ad *classad.Ad, _ classad.Value) classad.Value {
		code := string(rune(StateLetter(state.Text(ad)))) + strings.ToLower(string(rune(StateLetter(activity.Text(ad)))))
		return textIf(code, code != "  ")
	}
}

func cpuTime(b *building) conversion {
	return ofAd("isUndefined(RemoteUserCpu) ? undefined : (" + RunTime(b.cumulative) + ")")(b)
}

func transfers(b *building) conversion {
	flags := []Attr{b.Add("TransferringInput"), b.Add("TransferringOutput"), b.Add("TransferQueued")}
	return func(ad *classad.Ad, _ classad.Value) classad.Value {
		var moving []string
		for i, word := range [...]string{"in", "out", "queued"} {
			if flags[i].Value(ad).IsTrue() {
				moving = append(moving, word)
			}
		}
		if moving == nil {
			return classad.String("")
		}
		return classad.String(" transfer=" + strings.Join(moving, ","))
	}
}

// gridJobID is the last word of GridJobId, from its first slash if it has one.
func gridJobID(b *building) conversion {
	id := b.Add("GridJobId")
	return func(ad *classad.Ad, _ classad.Value) classad.Value {
		text := id.Text(ad)
		last := withoutScheme(text[strings.LastIndexByte(text, ' ')+1:])
		return textIf(last[max(strings.IndexByte(last, '/'), 0):], text != "")
	}
}

func withoutScheme(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		return rest
	}
	return address
}

// gridResource turns "type host manager" into "type->manager host".
func gridResource(b *building) conversion {
	resource, instance := b.Add("GridResource"), b.Add("EC2RemoteVirtualMachineName")
	return func(ad *classad.Ad, _ classad.Value) classad.Value {
		kind, rest, ok := strings.Cut(resource.Text(ad), " ")
		host, manager, _ := strings.Cut(rest, " ")
		host = withoutScheme(host)
		if end := strings.IndexAny(host, ":/"); end >= 0 {
			host = host[:end]
		}
		if kind == "ec2" {
			return classad.String(kind + " " + cmp.Or(instance.Text(ad), host))
		}
		return textIf(kind+"->"+cmp.Or(strings.ReplaceAll(manager, " ", "/"), "[?]")+" "+host, ok)
	}
}

func gridStatus(b *building) conversion {
	status, name := b.Add("GridJobStatus"), named(1, "IDLE", "RUNNING", "REMOVED", "COMPLETED", "HELD", "XFER_OUT", "SUSPENDED")
	return func(ad *classad.Ad, _ classad.Value) classad.Value {
		return textIf(either(Text, name)(nil, status.Value(ad)))
	}
}
