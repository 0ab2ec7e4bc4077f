package why

import (
	"fmt"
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
	containers,
}

var containers = runtime{
	"container runtime", []string{"HasContainer", "HasSingularity", "HasSIF", "HasSandboxImage", "HasDockerURL", "HasDocker"},
	[]string{"Apptainer", "Podman", "Docker", "Bubblewrap", job.SIFTest}, "Install a runtime for its kind of image on a machine",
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
	ref, _ := reference(x.Expr)
	return r.explain(in.say("no "+r.noun, waiting+"%s has a working %s, which it asks for with %s", none, r.noun, show(x.Expr)), x.machines, ref.Spelling)
}

// explain adds why some machines lack an attribute that the runtime would give, and the remedy.
func (r *runtime) explain(e *Explanation, machines []*Machine, attribute string) *Explanation {
	const mostQuoted = 4
	failures, withheld := 0, 0
	engineHelps := slices.Contains([]string{"hascontainer", "hasdocker", "hasdockerurl"}, strings.ToLower(attribute))
	for _, m := range machines {
		for _, test := range r.tests {
			switch reason := job.Of(m.whole).Text(test + job.OfflineSuffix); {
			case reason == "":
			case !strings.HasPrefix(reason, job.Withheld):
				if failures++; failures <= mostQuoted {
					e.add("On %s, the self-test of %s failed: %s", m.Name, test, reason)
				}
			case engineHelps && withheld == 0:
				withheld++
				e.add("On %s, %s is %s", m.Name, test, reason)
			}
		}
	}
	switch {
	case failures > 0:
		return e.fix("Mend that. The test is repeated by itself, and at once after `condor_reconfig` on that machine")
	case withheld > 0:
		return e.fix("That is for the machine's administrator to decide. Apptainer runs a docker:// container_image with no such risk")
	}
	return e.fix(r.remedy + ", and run `condor_reconfig` there. Its STARTD_SELF_TESTS must allow the test")
}

// imposes returns why a machine refuses the job, if that is for want of a runtime for the site's own image.
func (in *inquiry) imposes(m *Machine) (reason, image string) {
	has := job.Attributes{My: m.whole, Target: in.Job, Now: in.Now}
	if has.Bool(job.RunsImposedImage, true) {
		return "", ""
	}
	image = has.Text(job.ImposedImage)
	return fmt.Sprintf("%s would run it in the image %s, and has no working container runtime for that", m.Name, image), image
}

// lacksImposedRuntime explains a job that all the machines which suit it refuse for that reason.
func (in *inquiry) lacksImposedRuntime(machines []*Machine) *Explanation {
	if slices.ContainsFunc(machines, func(m *Machine) bool { reason, _ := in.imposes(m); return reason == "" }) {
		return nil
	}
	reason, image := in.imposes(machines[0])
	e, needed := in.say("no "+containers.noun, waiting+"%s", reason), ""
	if len(machines) > 1 {
		e.add("The same goes for %s", names(machines[1:]))
	}
	if strings.HasPrefix(image, "docker://") {
		needed = "HasDockerURL"
	}
	return containers.explain(e.add("The site chooses that image, by SINGULARITY_JOB or USE_DEFAULT_CONTAINER"), machines, needed)
}
