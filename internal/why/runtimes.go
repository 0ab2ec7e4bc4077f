package why

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A runtime is a kind of program that a machine offers only after a self-test.
type runtime struct {
	noun       string
	attributes []string // by which jobs ask for it
	tests      []string
	remedy     string
}

var runtimes = []runtime{
	{"JVM", []string{"HasJava"}, []string{"Java"}, "Install Java 8 or later on a machine, and set JAVA there if it is not on the daemons' PATH"},
	{
		"container runtime", []string{"HasContainer", "HasSingularity", "HasSIF", "HasSandboxImage", "HasDockerURL", "HasDocker"},
		[]string{"Apptainer", "Podman", "Docker", "Bubblewrap", job.SIFTest}, "Install a runtime for its kind of image on a machine",
	},
}

// runtimeOf returns the runtime that a clause asks for, or nil.
func runtimeOf(c Clause) *runtime {
	ref, ok := reference(c.Expr)
	at := slices.IndexFunc(runtimes, func(r runtime) bool {
		return slices.ContainsFunc(r.attributes, func(name string) bool { return strings.EqualFold(name, ref.Spelling) })
	})
	if !ok || at < 0 {
		return nil
	}
	return &runtimes[at]
}

// lacksRuntime explains a clause that every machine fails, if it asks for a runtime.
func (in *inquiry) lacksRuntime(x exclusion, none string) *Explanation {
	r := runtimeOf(x.Clause)
	if r == nil {
		return nil
	}
	if testing := slices.DeleteFunc(slices.Clone(x.machines), func(m *Machine) bool { return !job.AwaitsSelfTest(in.Job, m.whole) }); len(testing) > 0 {
		return in.say("self-test under way", waiting+"it needs a %s, and the first self-test of that on %s is not over", r.noun, names(testing)).
			fix("It needs no change, and can start once that has passed")
	}
	const mostQuoted = 4
	e, failures := in.say("no "+r.noun, waiting+"%s has a working %s, which it asks for with %s", none, r.noun, show(x.Expr)), 0
	for _, m := range x.machines {
		for _, test := range r.tests {
			if reason := job.Of(m.whole).Text(test + job.OfflineSuffix); reason != "" && failures < mostQuoted {
				failures++
				e.add("On %s, the self-test of %s failed: %s", m.Name, test, reason)
			}
		}
	}
	if failures > 0 {
		return e.fix("Mend that. The test is repeated by itself, and at once after `condor_reconfig` on that machine")
	}
	return e.fix(r.remedy + ", and run `condor_reconfig` there. Its STARTD_SELF_TESTS must allow the test")
}
