package grid

import (
	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// RunWorkDir is the attribute that has GRIDMANAGER_WORK_DIR as it was when a job's run began.
const RunWorkDir = "GridRunWorkDir"

// The ad that a gridmanager gets has the site's ceilings for its job in these, in MiB. They are not the job's own
// attributes, which would go to another pool and beat its ceilings.
const (
	inputCeiling  = "Grid_MAX_TRANSFER_INPUT_MB"
	outputCeiling = "Grid_MAX_TRANSFER_OUTPUT_MB"
)

// NoteCeilings returns what tells a gridmanager of a job's ceilings.
func NoteCeilings(site job.Ceilings, has job.Attributes) *job.Changes {
	var noted job.Changes
	if mb, ok := site.InputMB(has); ok {
		noted.Int(inputCeiling, mb)
	}
	if mb, ok := site.OutputMB(has); ok {
		noted.Int(outputCeiling, mb)
	}
	return &noted
}

// Ceilings reads them back.
func Ceilings(ad classad.Scope) job.Ceilings {
	noted, _ := job.ReadCeilings(func(knob string) (*classad.Expr, error) { return ad.Lookup(classad.NameOf("Grid_" + knob)), nil })
	return noted
}
