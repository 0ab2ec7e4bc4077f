package submit

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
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

// Vet holds an ad that HTCondor's own submit has built to the terms of the table: it refuses, or warns of, the command behind each attribute.
func Vet(ad job.Packed, warn func(string)) error {
	for name, value := range ad.All() {
		switch c := lacking()[strings.ToLower(name)]; {
		case isAmong(name, "Target My"):
			return fmt.Errorf("+%s: an attribute of this name hides %s. in expressions, so the job might never match; choose another name", name, strings.ToUpper(name))
		case c == nil || value == "undefined" || isAmong(unquote(value), c.except):
		case c.support == ignored:
			warn(c.name + ": this has no effect in Kuntur yet; the jobs run without it")
		case c.name == "universe":
			return fmt.Errorf("universe: Kuntur does not support %s yet; remove it, or write vanilla", universeName(value))
		default:
			return fmt.Errorf("%s: Kuntur does not support this command yet; remove it", c.name)
		}
	}
	return nil
}

func universeName(number string) string {
	if name, ok := map[string]string{"1": "standard", "9": "grid", "13": "vm"}[number]; ok {
		number = name
	}
	return quote(number)
}

// Unshadow mends a job of such a cluster whose arguments are in the old syntax: the first job's, in the new one, would beat them.
func Unshadow(shared classad.Scope, own job.Packed) job.Packed {
	for _, names := range [...][2]string{{"Args", "Arguments"}, {"JavaVMArgs", "JavaVMArguments"}} {
		if old, ok := own.Text(names[0]); ok && old != "undefined" && own.Lookup(classad.NameOf(names[1])) == nil && shared.Lookup(classad.NameOf(names[1])) != nil {
			own += job.Packed(names[1] + " = undefined\n")
		}
	}
	return own
}

// Complete gives such a cluster's ad the attributes that only Kuntur's submit sets.
func Complete(ad job.Packed, knob func(string) string) job.Packed {
	var more job.Changes
	// The ad does not say whether the user chose a request, so one that equals the default is taken for it.
	for _, attribute := range []string{"RequestMemory", "RequestDisk"} {
		request := ad.Lookup(classad.NameOf(attribute))
		standard, err := classad.ParseOld(knob("JOB_DEFAULT_" + strings.ToUpper(attribute)))
		if err == nil && same(request, standard) {
			more.Expr("Default"+attribute, request)
		}
	}
	// A Java job's executable comes among its inputs, just before its archives.
	if has := job.Of(ad); has.Int("JobUniverse") == javaUniverse && has.Text("Cmd") == "java" && has.Text("ShouldTransferFiles") != "NO" {
		jars := splitList(has.Text("JarFiles"))
		if files := slices.DeleteFunc(splitFiles(has.Text("TransferInput")), func(name string) bool { return slices.Contains(jars, name) }); len(files) > 0 {
			more.Text("JavaExecutable", files[len(files)-1])
		}
	}
	return ad.With(&more)
}
