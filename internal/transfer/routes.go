package transfer

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// NeedsSandbox reports whether a job asks for something that only a transfer can give it, even on a machine
// that has its files.
func NeedsSandbox(has job.Attributes) bool {
	for _, name := range [...]string{"Cmd", "In", "Out", "Err", "TransferInput", "TransferOutputRemaps"} {
		if strings.Contains(has.Text(name), "://") && PlanOf(has).Urls != nil {
			return true
		}
	}
	return outputBase(has) != ""
}

func outputBase(has job.Attributes) string {
	return cmp.Or(has.Text("OutputDestination"), has.Text("OutputDirectory"))
}

// planURLs takes the URLs out of a plan's inputs, and notes whether any output has one.
func planURLs(plan *wire.TransferPlan, has job.Attributes) {
	urls := &wire.URLPlan{}
	plan.OutputBase = slashed(styleOf(plan), outputBase(has))
	plan.Inputs = append(plan.Inputs, slashedList(styleOf(plan), has.Text("PublicInputFiles"))...)
	for entry := range strings.SplitSeq(strings.Trim(has.Text("TransferPlugins"), `"`), ";") {
		addPlugin(plan, urls, entry)
	}
	download := func(name string, executable, stdin bool) bool {
		if !job.IsURL(name) {
			return false
		}
		urls.Downloads = append(urls.Downloads, &wire.URLFile{Url: name, Item: job.URL(name).FileName(), Executable: executable, Stdin: stdin})
		return true
	}
	if download(plan.Stdin, false, true) {
		plan.Stdin = ""
	}
	plan.Inputs = slices.DeleteFunc(plan.Inputs, func(name string) bool { return download(name, false, false) })
	if download(plan.Executable, true, false) {
		plan.Executable = ""
	}

	plan.Stdout, plan.Stderr = streamURL(plan, plan.Stdout, StdoutName), streamURL(plan, plan.Stderr, StderrName)
	urls.Uploads = job.IsURL(plan.OutputBase) || job.IsURL(plan.Stdout) || job.IsURL(plan.Stderr)
	for _, target := range plan.Remaps {
		urls.Uploads = urls.Uploads || job.IsURL(target)
	}
	if urls.Uploads || urls.Downloads != nil {
		plan.Urls = urls
	}
}

// addPlugin reads "method, method = program". The program travels as an input.
func addPlugin(plan *wire.TransferPlan, urls *wire.URLPlan, entry string) {
	methods, program, _ := strings.Cut(entry, "=")
	if program = slashed(styleOf(plan), strings.TrimSpace(program)); program == "" {
		return
	}
	if urls.Plugins == nil {
		urls.Plugins = map[string]string{}
	}
	for _, method := range splitList(methods) {
		urls.Plugins[strings.ToLower(method)] = arrival(plan, program)
	}
	if !slices.Contains(plan.Inputs, program) {
		plan.Inputs = append(plan.Inputs, program)
	}
}

// streamURL gives a standard stream that is sent to a directory the name that it has in the sandbox.
func streamURL(plan *wire.TransferPlan, target, name string) string {
	if job.IsURL(target) && (strings.HasSuffix(target, "/") || target == strings.TrimSuffix(plan.OutputBase, "/") || target == plan.OutputBase) {
		return under(target, name)
	}
	return target
}

// under returns the URL of a relative path in the directory that a URL names.
func under(dir, name string) string {
	var query string
	switch job.URL(dir).Method() {
	case "http", "https", "file": // the others take a name as it is
		name = (&url.URL{Path: name}).EscapedPath()
		if at := strings.IndexByte(dir, '?'); at >= 0 {
			dir, query = dir[:at], dir[at:]
		}
	}
	return strings.TrimSuffix(dir, "/") + "/" + name + query
}

// A diverter is a sink that keeps a list of the outputs that are bound for URLs, and passes on the others.
type diverter struct {
	files []*wire.URLFile
	bytes int64

	next   Sink
	plan   *wire.TransferPlan
	listed map[string]bool
}

func divert(plan *wire.TransferPlan, next Sink) *diverter {
	d := &diverter{next: next, plan: plan}
	if plan.Urls.GetUploads() {
		d.listed = listedOutputs(plan)
	}
	return d
}

// Put takes an output.
func (d *diverter) Put(ctx context.Context, entry Entry, content io.Reader) error {
	to := d.urlOf(entry)
	if to == "" {
		return d.next.Put(ctx, entry, content)
	}
	d.bytes += entry.Size
	d.files = append(d.files, &wire.URLFile{Url: to, Item: entry.Item, Below: entry.Below, Directory: entry.Mode.IsDir()})
	return nil
}

// urlOf returns the URL that the job's description gives an output, or "". The entry need not be trusted.
func (d *diverter) urlOf(entry Entry) string {
	var name string
	switch plan := d.plan; {
	case !plan.Urls.GetUploads() || entry.Below != "" && !isClean(entry.Below):
	case entry.Below == "" && slices.Contains(streams(plan), entry.Item):
		if name = plan.Stdout; entry.Item == StderrName {
			name = plan.Stderr
		}
	case plan.Listed && d.listed[entry.Item]:
		name = path.Join(arrival(plan, entry.Item), entry.Below)
	case !plan.Listed && entry.Below == "" && isClean(entry.Item) && path.Base(entry.Item) == entry.Item:
		name = entry.Item
	}
	if name == "" {
		return ""
	}
	if to := target(d.plan, name, entry); job.IsURL(to) {
		return to
	}
	return ""
}

// MaySign reports whether some files are all objects in buckets that a plan has the job fetch, or send.
func MaySign(plan *wire.TransferPlan, files []*wire.URLFile, upload bool) bool {
	inputs, outputs := map[string]bool{}, divert(plan, nil)
	for _, file := range plan.Urls.GetDownloads() {
		inputs[file.Url] = true
	}
	for _, file := range files {
		declared := inputs[file.Url]
		if upload {
			declared = outputs.urlOf(Entry{Item: file.Item, Below: file.Below}) == file.Url
		}
		if !declared || !job.URL(file.Url).InBucket() {
			return false
		}
	}
	return len(files) > 0
}
