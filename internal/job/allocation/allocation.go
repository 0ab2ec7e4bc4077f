// Package allocation says how a machine that has a deadline judges jobs.
package allocation

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// The attributes of such a machine.
const (
	// End is when it leaves the pool.
	End = "AllocationEnd"
	// Margin is the time that it wants to have left for a job that declares none.
	Margin = "AllocationMargin"
	// InTime is the part of its Requirements that compares those with a job.
	InTime = "EndsInTime"
)

// limits are the attributes in which a job can declare how many seconds it needs at most. The first that it has counts.
var limits = [...]string{"AllowedJobDuration", "AllowedExecuteDuration", "MaxRuntime", "BatchRuntime"}

// Declared returns the attribute in which a job declares its time, and that time; or "".
func Declared(ad classad.Scope) (attribute string, seconds int64) {
	for _, name := range limits {
		if has := job.Of(ad); !has.Value(name).IsUndefined() {
			return name, has.Int(name)
		}
	}
	return "", 0
}

// Limit returns a machine's ad that refuses the jobs that could not end by a time, in seconds since 1970.
func Limit(machine job.Packed, end, margin int64) job.Packed {
	needs := "TARGET." + strings.Join(limits[:], " ?: TARGET.") + " ?: MY." + Margin
	var more job.Changes
	more.Int(End, end)
	more.Int(Margin, margin)
	more.Raw(InTime, "time() + ("+needs+") <= MY."+End)
	requirements, _ := machine.Text("Requirements")
	more.Raw("Requirements", requirements+" && "+InTime)
	return machine.With(&more)
}
