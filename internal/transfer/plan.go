package transfer

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// PlanOf reads from a job's ad which files travel.
func PlanOf(has job.Attributes) *wire.TransferPlan {
	iwd := has.Text("Iwd")
	style := paths.StyleOf(iwd)
	plan := &wire.TransferPlan{
		Job:           has.Text("GlobalJobId"),
		Iwd:           iwd,
		Inputs:        slashedList(style, has.Text("TransferInput")),
		Listed:        !has.Value("TransferOutput").IsUndefined(),
		Outputs:       slashedList(style, has.Text("TransferOutput")),
		Remaps:        parseRemaps(style, has.Text("TransferOutputRemaps")),
		PreservePaths: has.Bool("PreserveRelativePaths", false),
	}
	if has.Bool("EncodedFileNames", false) {
		decode(plan.Inputs)
		decode(plan.Outputs)
	}
	// An image arrives under its own name, although a final slash usually means a directory's contents.
	if image := has.Text("ContainerImageFullPath"); strings.HasSuffix(image, "/") {
		if at := slices.Index(plan.Inputs, image); at >= 0 {
			plan.Inputs[at] = strings.TrimRight(image, "/")
		}
	}
	travels := func(name, flag string) string {
		if file := has.Text(name); !style.IsNull(file) && has.Bool(flag, true) {
			return slashed(style, file)
		}
		return ""
	}
	plan.Executable, plan.Stdin = travels("Cmd", "TransferExecutable"), travels("In", "TransferIn")
	plan.Executable = cmp.Or(SpooledExecutable(has), plan.Executable)
	plan.Stdout, plan.Stderr = travels("Out", "TransferOut"), travels("Err", "TransferErr")
	if node := has.Int("Node"); has.Int("JobUniverse") == job.Parallel {
		// Nodes must not take over each other's partial files. Those that end with node 0 may have had nothing to say.
		plan.Job, plan.Node, plan.Lenient = fmt.Sprint(plan.Job, "#", node), true, node > 0 && !has.WaitsForAllNodes()
	}
	planURLs(plan, has)
	return plan
}

// StreamsOf returns the plan of a job that works in its own directory, but not as its owner: only its
// standard streams travel.
func StreamsOf(has job.Attributes) *wire.TransferPlan {
	whole := PlanOf(has)
	return &wire.TransferPlan{Job: whole.Job, Iwd: whole.Iwd, Stdin: whole.Stdin, Stdout: whole.Stdout, Stderr: whole.Stderr, Listed: true}
}

// InPlace returns the plan of a job that works in its own directory, or nil if nothing travels.
func InPlace(has job.Attributes, foreign bool) (plan *wire.TransferPlan) {
	if foreign {
		plan = StreamsOf(has)
	}
	if copied := SpooledExecutable(has); copied != "" {
		plan = cmp.Or(plan, &wire.TransferPlan{Job: has.Text("GlobalJobId"), Iwd: has.Text("Iwd"), Listed: true})
		plan.Executable = copied
	}
	return plan
}

// decode undoes the %2C with which a list holds a name that has a comma, or a blank at its end. A URL keeps its own.
func decode(names []string) {
	for i, name := range names {
		if plain, err := url.PathUnescape(name); err == nil && !job.IsURL(name) && !job.IsURL(plain) {
			names[i] = plain
		}
	}
}

func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// parseRemaps reads "name = new name; other = elsewhere", where a backslash makes the next "=" or ";" plain.
func parseRemaps(style paths.Style, text string) map[string]string {
	const semicolon, equals = "\x00s", "\x00e" // no path holds a NUL
	text = strings.NewReplacer(`\;`, semicolon, `\=`, equals).Replace(text)
	plain := strings.NewReplacer(semicolon, ";", equals, "=")
	remaps := map[string]string{}
	for rule := range strings.SplitSeq(text, ";") {
		from, to, _ := strings.Cut(rule, "=")
		if from, to = strings.TrimSpace(from), strings.TrimSpace(to); from != "" && to != "" {
			remaps[path.Clean(style.Slashed(plain.Replace(from)))] = slashed(style, plain.Replace(to))
		}
	}
	return remaps
}

// arrival returns the relative path, with slashes, under which a listed item arrives at the other end.
// It is "." for a directory whose contents alone are meant.
func arrival(plan *wire.TransferPlan, item string) string {
	name := path.Clean(item)
	switch {
	case plan.PreservePaths && isLocal(name) && !styleOf(plan).Rooted(item):
		return name
	case strings.HasSuffix(item, "/") || path.Base(name) == "..":
		return "."
	}
	return path.Base(name)
}

// NameInSandbox returns the path, with slashes, that an input has in its job's sandbox.
func NameInSandbox(plan *wire.TransferPlan, entry Entry) string {
	return path.Join(arrival(plan, entry.Item), entry.Below)
}

// ExecutableIn returns where in a sandbox the plan's executable arrives.
func ExecutableIn(scratch string, plan *wire.TransferPlan) string {
	return filepath.Join(scratch, path.Base(plan.Executable))
}

// StdinIn returns where in a sandbox the plan's standard input arrives.
func StdinIn(scratch string, plan *wire.TransferPlan) string {
	return filepath.Join(scratch, arrival(plan, plan.Stdin))
}

// StderrIn returns where in a sandbox the job's standard error goes: with its output, if they end in one file.
func StderrIn(scratch string, plan *wire.TransferPlan) string {
	if sharesStream(plan) {
		return filepath.Join(scratch, StdoutName)
	}
	return filepath.Join(scratch, StderrName)
}

func sharesStream(plan *wire.TransferPlan) bool {
	style := styleOf(plan)
	whole := func(name string) string { return style.Fold(path.Clean(style.Slashed(style.Resolve(plan.Iwd, name)))) }
	return plan.Stdout != "" && whole(plan.Stdout) == whole(plan.Stderr)
}
