package container

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Guard has a machine turn away a job that it would put in a container, while it has no runtime for the image. Such a job
// asks for none, and would come back for ever. The expressions say what [Site.Request] and kindOf do.
func (s *Site) Guard(machine job.Packed) job.Packed {
	if !job.MayHold(s.singularityJob) && !job.MayHold(s.useDefault) {
		return machine
	}
	// A run that comes before a first test waits for it.
	offers := func(kind Kind) string {
		return fmt.Sprintf(`(MY.%s =?= true || stringListMember("%[1]s", MY.%s ?: ""))`, kind, job.SelfTestsPending)
	}
	var more job.Changes
	more.Raw(job.ImposedImage, fmt.Sprintf(`(%s || %s) ? "" : %s ? %s : %s ? %s : ""`, isTrue("TARGET.WantDocker"), isTrue("TARGET.WantContainer"),
		isTrue(source(s.singularityJob)), s.singularityImage.source(), isTrue(source(s.useDefault)), s.defaultImage.source()))
	more.Raw(job.RunsImposedImage, fmt.Sprintf(`MY.%s == "" || (regexp("^docker://.", MY.%[1]s) ? %s : regexp("^(oras|library)://.|[.]sif$", MY.%[1]s) ? %[3]s : %s)`,
		job.ImposedImage, offers(Registry), offers(SIF), offers(Directory)))
	requirements, _ := machine.Text("Requirements")
	more.Raw("Requirements", requirements+" && "+job.RunsImposedImage)
	return machine.With(&more)
}

func source(expr *classad.Expr) string {
	if expr == nil {
		return "undefined"
	}
	return expr.String()
}

func isTrue(expr string) string { return "(((" + expr + ") ? true : false) =?= true)" }

// source returns an expression for [formula.text].
func (f formula) source() string {
	if f.expr == nil {
		return classad.String(f.plain).String()
	}
	return fmt.Sprintf(`(isString(%s) ? (%[1]s) : "")`, f.expr)
}
