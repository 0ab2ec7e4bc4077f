package submit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// lacking has the commands that do not simply run, by their attributes in lower case.
var lacking = sync.OnceValue(func() map[string]*command {
	rows := map[string]*command{
		"wantparallelscheduling": {name: "+WantParallelScheduling", support: refused, except: "false"},
		"sendcredential":         {name: "send_credential", support: refused, except: "false"},
		"tooldaemoncmd":          {name: "tool_daemon_cmd", support: refused},
		"suspendjobatexec":       {name: "suspend_job_at_exec", support: refused, except: "false"},
		"parallelscriptshadow":   {name: "parallel_script_shadow", support: refused},
		"parallelscriptstarter":  {name: "parallel_script_starter", support: refused},
	}
	for i := range commands {
		if c := &commands[i]; c.support != runs && c.attribute != "" {
			rows[strings.ToLower(c.attribute)] = c
		}
	}
	return rows
})

// A Foreign takes the ads that HTCondor's own submit has built. It refuses, or warns of, what [Description.Generate] would, and adds
// what only that sets.
type Foreign struct {
	Owner    string
	Knob     func(name string) string
	Warnings []string

	shared job.Lean
}

// Cluster returns a cluster's ad as it is to be queued.
func (f *Foreign) Cluster(ad job.Packed) (_ job.Packed, err error) {
	if f.shared, err = ad.Lean(); err != nil {
		return "", err
	}
	var more job.Changes
	// The ad does not say whether the user chose a request, so one that equals the default is taken for it.
	for _, attribute := range []string{"RequestMemory", "RequestDisk"} {
		request := ad.Lookup(classad.NameOf(attribute))
		standard, err := classad.ParseOld(f.Knob("JOB_DEFAULT_" + strings.ToUpper(attribute)))
		if err == nil && same(request, standard) {
			more.Expr("Default"+attribute, request)
		}
	}
	if claimed := job.Of(ad).Text("Owner"); claimed != "" && claimed != f.Owner {
		f.warn("+Owner: the queue sets this attribute itself; remove the line")
	}
	f.completeJava(job.Of(ad), &more)
	return ad.With(&more), cmp.Or(f.vet(ad), vetTogether(job.Of(ad)))
}

// Job is the same for each job's differences from the last cluster.
func (f *Foreign) Job(own job.Packed) (job.Packed, error) {
	var more job.Changes
	// The first job's arguments, if they are in the new syntax, would beat a later one's in the old.
	for _, names := range [...][2]string{{"Args", "Arguments"}, {"JavaVMArgs", "JavaVMArguments"}} {
		old, changed := own.Text(names[0])
		if _, both := own.Text(names[1]); changed && !both && old != "undefined" && f.shared.Lookup(classad.NameOf(names[1])) != nil {
			more.Raw(names[1], "undefined")
		}
	}
	has := job.Of(overlay{own, &f.shared})
	if _, changed := own.Text("TransferInput"); changed {
		f.completeJava(has, &more)
	}
	return own.With(&more), cmp.Or(f.vet(own), vetTogether(has))
}

type overlay [2]classad.Scope

func (o overlay) Lookup(name classad.Name) *classad.Expr {
	if e := o[0].Lookup(name); e != nil {
		return e
	}
	return o[1].Lookup(name)
}

func (f *Foreign) warn(text string) {
	if !slices.Contains(f.Warnings, text) {
		f.Warnings = append(f.Warnings, text)
	}
}

// completeJava finds a Java job's executable, which comes among its inputs just before its archives.
func (f *Foreign) completeJava(has job.Attributes, more *job.Changes) {
	if has.Int("JobUniverse") != javaUniverse || has.Text("Cmd") != "java" || has.Text("ShouldTransferFiles") == "NO" {
		return
	}
	jars, inputs := splitList(has.Text("JarFiles")), splitFiles(has.Text("TransferInput"))
	if len(inputs) == 0 {
		f.warn("executable: HTCondor's submit leaves out a java job's executable unless transfer_input_files names some file; list it there too")
		if len(jars) > 0 {
			more.Text("TransferInput", strings.Join(jars, ","))
		}
	} else if inputs = slices.DeleteFunc(inputs, func(name string) bool { return slices.Contains(jars, name) }); len(inputs) > 0 {
		more.Text("JavaExecutable", inputs[len(inputs)-1])
	}
}

// vetTogether refuses the commands that run apart, and not together.
func vetTogether(has job.Attributes) error {
	universe := has.Int("JobUniverse")
	contained := func() bool { return has.Bool("WantContainer", false) || has.Bool("WantDocker", false) }
	switch {
	case (universe == schedulerUniverse || universe == localUniverse) && contained():
		return errors.New("container_image: Kuntur does not support a container on the access point yet; use the vanilla universe")
	case universe == javaUniverse && contained():
		return errors.New("universe: a java job runs in the machine's own JVM, and not in a container; write universe = container, with the image's java as the executable")
	case universe == parallelUniverse && !has.Value("SuccessCheckpointExitCode").IsUndefined():
		return errors.New("checkpoint_exit_code: the nodes of a parallel job cannot take checkpoints through the pool; have the program save its state to a shared file system")
	case !has.Bool("RunAsOwner", true) && version.OpSys() != job.Windows && !job.NeedsWindows(has.My.Lookup(classad.NameOf("Requirements"))):
		return errors.New(`run_as_owner: Kuntur does not support false on Unix yet; remove it, or require OpSys == "WINDOWS"`)
	}
	return nil
}

// vet holds the command behind each attribute to the terms of the table.
func (f *Foreign) vet(ad job.Packed) error {
	for name, value := range ad.All() {
		switch c := lacking()[strings.ToLower(name)]; {
		case isAmong(name, "Target My"):
			return fmt.Errorf("+%s: an attribute of this name hides %s. in expressions, so the job might never match; choose another name", name, strings.ToUpper(name))
		case c == nil || value == "undefined" || isAmong(unquote(value), c.except):
		case c.support == ignored:
			f.warn(c.name + ": this has no effect in Kuntur yet; the jobs run without it")
		case c.name == "universe":
			return fmt.Errorf("universe: Kuntur does not support %s yet; remove it, or write vanilla", universeName(value))
		default:
			return fmt.Errorf("%s: Kuntur does not support this command yet; remove it", c.name)
		}
	}
	return nil
}

func universeName(number string) string {
	if name, ok := map[string]string{"1": "standard", "13": "vm"}[number]; ok {
		number = name
	}
	return quote(number)
}
