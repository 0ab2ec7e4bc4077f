package schedd

import (
	"fmt"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// checkDrives refuses a job that has files on a drive which its submitter may see, and the schedd and its delegates do not.
func checkDrives(j *queue.Job) error {
	if paths.Local != paths.Windows {
		return nil
	}
	plan := transfer.PlanOf(job.Of(j))
	names := slices.Concat([]string{plan.Iwd, j.Log(), plan.Executable, plan.Stdin, plan.Stdout, plan.Stderr, plan.OutputBase}, plan.Inputs)
	for _, target := range plan.Remaps {
		names = append(names, target)
	}
	for _, name := range names {
		if err := osfile.CheckDrive(name); err != nil && !job.IsURL(name) {
			return fmt.Errorf("the schedd cannot reach %s: %w", transfer.Resolve(plan.Iwd, name), err)
		}
	}
	return nil
}
