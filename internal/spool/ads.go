package spool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// original starts the name of an attribute that keeps what another was before the job was spooled.
const original = "SUBMIT_"

// Spooled reports whether a job was submitted with -spool.
func Spooled(has job.Attributes) bool { return has.Text(original+"Iwd") != "" }

// Original returns a spooled job's ad with the paths of the machine that it was submitted from.
func Original(ad *classad.Ad) *classad.Ad {
	restored := ad.Child()
	for name, expr := range ad.All() {
		if name, ok := strings.CutPrefix(name, original); ok {
			restored.Set(name, expr)
		}
	}
	return restored
}

// A rewrite gathers the attributes in which a job differs once its files are in the spool.
type rewrite struct {
	*classad.Ad
	was job.Attributes
}

// move gives an attribute a new text, or none for "", and keeps the old one.
func (r rewrite) move(name, text string) {
	if old := r.was.Text(name); old != text {
		r.SetValue(original+name, classad.String(old))
		if text == "" {
			r.SetValue(name, classad.Undefined())
		} else {
			r.SetValue(name, classad.String(text))
		}
	}
}

// CopyProgram adds the executable of a job that has copy_to_spool, and returns the attributes that say so.
func (p *Packer) CopyProgram(ctx context.Context, area string, id job.ID, has job.Attributes) (*classad.Ad, error) {
	changes := classad.NewAd()
	if !has.Bool("CopyToSpool", false) || !has.Bool("TransferExecutable", true) || job.IsURL(has.Text("Cmd")) {
		return changes, nil
	}
	name, err := p.beside(ctx, clusterFile{id.Cluster, transfer.Resolve(has.Text("Iwd"), has.Text("Cmd"))}, programKind)
	changes.SetValue("SpooledExecutable", classad.String(path.Join(area, ClusterDir(id.Cluster), name)))
	changes.SetValue(original+"Cmd", has.Value("Cmd"))
	return changes, err
}

// Spool adds all of a job's inputs, and returns the attributes that make it use them.
func (p *Packer) Spool(ctx context.Context, area string, id job.ID, has job.Attributes, now time.Time) (*classad.Ad, error) {
	r, plan := rewrite{classad.NewAd(), has}, transfer.PlanOf(has)
	if err := r.checkNames(); err != nil {
		return nil, err
	}
	inputs, err := p.inputs(ctx, id, plan)
	if err != nil {
		return nil, err
	}
	r.relocate(area, id, plan, inputs, p.logs)
	r.SetValue("StageInStart", classad.Int(now.Unix()))
	r.SetValue("StageInFinish", classad.Int(now.Unix()))
	return r.Ad, p.keys(ctx, id.Cluster, r, plan)
}

// Logs are the names in the spool of the event logs of one submit.
type Logs map[clusterFile]string

// Awaiting returns the attributes that make a job use its directory in the spool, where its inputs are yet to come.
func Awaiting(area string, id job.ID, has job.Attributes, logs Logs) (*classad.Ad, error) {
	r, plan := rewrite{classad.NewAd(), has}, transfer.PlanOf(has)
	if err := r.checkNames(); err != nil {
		return nil, err
	}
	if has.Text("Iwd") == "" {
		return nil, errors.New("the attribute Iwd must be a string that names the job's directory")
	}
	var inputs []string
	for _, item := range plan.Inputs {
		first, _, _ := strings.Cut(transfer.NameInSandbox(plan, transfer.Entry{Item: item}), "/")
		if first == "." { // what a directory holds is not known here
			first = "./"
		}
		inputs = append(inputs, first)
	}
	slices.Sort(inputs)
	r.relocate(area, id, plan, slices.Compact(inputs), logs)
	return r.Ad, nil
}

func (r rewrite) checkNames() error {
	if r.was.Bool("EncodedFileNames", false) {
		return errors.New("-spool cannot carry EncodedFileNames; rename the files that have a comma, a quote, or a blank at an end")
	}
	for _, name := range []string{"Iwd", "Cmd", "In", "TransferInput", "Out", "Err", "TransferOutput", "TransferOutputRemaps"} {
		if strings.Contains(r.was.Text(name), "$$(") {
			return fmt.Errorf("with -spool, the names of files must be known at the submit, but %s is %q", name, r.was.Text(name))
		}
	}
	return nil
}

// relocate points a job at its directory in the spool, given the names at the top of that which stand for its list of inputs.
func (r rewrite) relocate(area string, id job.ID, plan *wire.TransferPlan, inputs []string, logs Logs) {
	has, dir := r.was, area+"/"+JobDir(id)
	r.move("Iwd", dir)
	for _, download := range plan.Urls.GetDownloads() { // which the worker fetches itself
		if !download.Executable && !download.Stdin {
			inputs = append(inputs, download.Url)
		}
	}
	r.move("TransferInput", strings.Join(inputs, ","))
	r.move("PublicInputFiles", "")
	r.move("TransferPlugins", pluginsByName(has.Text("TransferPlugins"), plan))
	if plan.Executable != "" {
		r.move("Cmd", path.Base(paths.StyleOf(plan.Iwd).Slashed(plan.Executable)))
	}
	if plan.Stdin != "" {
		r.move("In", transfer.NameInSandbox(plan, transfer.Entry{Item: plan.Stdin}))
	}
	if paths.Local == paths.Windows && plan.Listed { // a schedd on Unix would not take a backslash for a separator
		r.move("TransferOutput", paths.Windows.Slashed(has.Text("TransferOutput")))
	}
	r.keepOutputs(plan, dir)
	if log := has.Text("UserLog"); log != "" && !paths.Local.IsNull(log) {
		// Jobs that share a log share it in the spool too, so that it tells of them all.
		key := clusterFile{id.Cluster, filepath.Clean(transfer.Resolve(plan.Iwd, log))}
		logs[key] = cmp.Or(logs[key], fmt.Sprintf("../log.%d", id.Proc))
		r.move("UserLog", logs[key])
	}
	if universe := has.Int("JobUniverse"); universe == job.Vanilla || universe == job.Java {
		r.move("ShouldTransferFiles", "YES") // so that it never writes to an input that it shares with other jobs
	}
}

// keepOutputs has each output that is not bound for a URL land in the job's directory, under its name in the sandbox.
func (r rewrite) keepOutputs(plan *wire.TransferPlan, dir string) {
	stream := func(attribute, file, spooled string) {
		if file == "" || job.IsURL(file) {
			return
		}
		if to := transfer.StreamDestination(plan, file); job.IsURL(to) { // by a remap
			spooled = to
		}
		r.move(attribute, spooled)
	}
	stream("Out", plan.Stdout, transfer.StdoutName)
	stream("Err", plan.Stderr, transfer.StderrIn("", plan))

	var rules []string
	escape := strings.NewReplacer(";", `\;`, "=", `\=`)
	for from, to := range transfer.RemapsInSpool(plan, dir) {
		rules = append(rules, escape.Replace(from)+"="+escape.Replace(to))
	}
	slices.Sort(rules)
	r.move("TransferOutputRemaps", strings.Join(rules, ";"))
	r.move("OutputDirectory", "")
	if !job.IsURL(plan.OutputBase) {
		r.move("OutputDestination", "")
	}
}

// keys adds the files with which a job's URLs are signed. They lie beside its directory, where no worker reaches.
func (p *Packer) keys(ctx context.Context, cluster int, r rewrite, plan *wire.TransferPlan) error {
	for _, attribute := range []string{"EC2AccessKeyId", "EC2SecretAccessKey", "EC2SessionToken"} {
		if file := r.was.Text(attribute); file != "" && plan.Urls != nil {
			name, err := p.beside(ctx, clusterFile{cluster, transfer.Resolve(plan.Iwd, file)}, keyKind)
			if err != nil {
				return err
			}
			r.move(attribute, "../"+name)
		}
	}
	return nil
}

// pluginsByName rewrites "methods = program; ..." with the names that the programs have in the sandbox.
func pluginsByName(plugins string, plan *wire.TransferPlan) string {
	var entries []string
	for entry := range strings.SplitSeq(strings.Trim(plugins, `"`), ";") {
		if methods, program, ok := strings.Cut(entry, "="); ok {
			entries = append(entries, methods+"="+transfer.NameInSandbox(plan, transfer.Entry{Item: paths.Local.Slashed(strings.TrimSpace(program))}))
		}
	}
	return strings.Join(entries, ";")
}

// A Program is an executable that is in an upload, and has no name yet.
type Program string

// StoreProgram is the first half of [Packer.CopyProgram], for an executable that comes before its jobs' ad.
func (p *Packer) StoreProgram(ctx context.Context, size int64, content io.Reader) (Program, error) {
	stored, err := p.store(ctx, transfer.Entry{Size: size, Modified: time.Now()}, content, true)
	return Program(stored), err
}

// NameProgram is the second half.
func (p *Packer) NameProgram(program Program, area string, cluster int, has job.Attributes) (*classad.Ad, error) {
	changes := classad.NewAd()
	if !has.Bool("TransferExecutable", true) {
		return changes, nil
	}
	name := path.Join(ClusterDir(cluster), programKind+".0", path.Base(path.Clean("/"+paths.StyleOf(has.Text("Iwd")).Slashed(has.Text("Cmd")))))
	changes.SetValue("SpooledExecutable", classad.String(path.Join(area, name)))
	changes.SetValue(original+"Cmd", has.Value("Cmd"))
	return changes, p.link(name, string(program))
}
