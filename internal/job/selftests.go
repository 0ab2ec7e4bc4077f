package job

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// How a machine's ad tells of the self-tests of its runtimes.
const (
	// SelfTestsPending lists the attributes that the machine may gain from first tests that are under way.
	SelfTestsPending = "SelfTestsPending"
	// OfflineSuffix follows a runtime's name in the attribute that says why its test failed.
	OfflineSuffix = "OfflineReason"
	// SIFTest stands in place of that name for the part of Apptainer's test that it can pass without.
	SIFTest = "SIF"
	// Withheld begins that reason for a runtime that is installed, and is not even tested. It is no fault.
	Withheld = "not offered until the site asks for it"
)

// What a machine that puts jobs in containers of its own choice says of a job.
const (
	// ImposedImage gives the image, or "".
	ImposedImage = "ImposedImage"
	// RunsImposedImage is false if the machine has no runtime for that image. It is part of the machine's Requirements.
	RunsImposedImage = "RunsImposedImage"
)

// AwaitsSelfTest reports whether a job's requirements mention something that a machine is still testing.
func AwaitsSelfTest(jobAd, machine *classad.Ad) bool {
	return mentions(jobAd, strings.Split(Of(machine).Text(SelfTestsPending), ",")...)
}

// Requires reports whether a job's requirements would refuse a slot for lacking an attribute.
func Requires(jobAd, slot *classad.Ad, attribute string) bool {
	without := slot.Child()
	without.Set(attribute, classad.Literal(classad.Undefined()))
	return mentions(jobAd, attribute) && !Attributes{My: jobAd, Target: without}.Bool("Requirements", false)
}

// MayHold reports whether an expression is ever anything but false or zero.
func MayHold(expr *classad.Expr) bool {
	if expr == nil {
		return false
	}
	value, constant := expr.Constant()
	return !constant || value.IsTrue()
}

func mentions(jobAd *classad.Ad, names ...string) bool {
	requirements := jobAd.Get("Requirements")
	if requirements == nil {
		return false
	}
	for reference := range requirements.References() {
		if slices.ContainsFunc(names, func(name string) bool { return sameName(name, reference.Spelling) }) {
			return true
		}
	}
	return false
}
