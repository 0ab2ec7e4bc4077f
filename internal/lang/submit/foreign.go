package submit

import (
	"fmt"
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

// MarkDefaults gives such an ad the marks of [builder.request]. It does not say whether the user chose a request,
// so one that equals the default is taken for it.
func MarkDefaults(ad job.Packed, knob func(string) string) job.Packed {
	var marks job.Changes
	for _, attribute := range []string{"RequestMemory", "RequestDisk"} {
		request := ad.Lookup(classad.NameOf(attribute))
		standard, err := classad.ParseOld(knob("JOB_DEFAULT_" + strings.ToUpper(attribute)))
		if err == nil && same(request, standard) {
			marks.Expr("Default"+attribute, request)
		}
	}
	return ad.With(&marks)
}
