package startd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// wrapperErrorName is the file of the sandbox by which a wrapper says that the failure is its own, and not the job's.
const wrapperErrorName = ".job_wrapper_failure"

// wrap makes a launch start the site's wrapper, with the job's command line as its arguments.
func wrap(launch *wire.Launch, wrapper string, has job.Attributes, dir string) {
	if cmd := has.Text("Cmd"); has.Bool("PreserveRelativeExecutable", false) && !filepath.IsAbs(cmd) && !has.Bool("TransferExecutable", true) {
		launch.Argv[0] = cmd
	}
	launch.Path, launch.Argv = wrapper, append([]string{wrapper}, launch.Argv...)
	launch.Env = withVariable(launch.Env, "_CONDOR_WRAPPER_ERROR_FILE", filepath.Join(dir, wrapperErrorName))
}

// wrapperFault returns why a run that has just failed, to start or afterwards, did so through its wrapper. The job is not to blame for that.
func (r *run) wrapperFault(dir string, finished *wire.Finished) error {
	if r.setup.wrapper == "" {
		return nil
	}
	if failure := finished.Failure; failure.GetCode() == int32(job.HoldCannotExecute) && strings.Contains(failure.Reason, r.setup.wrapper) &&
		!strings.Contains(failure.Reason, "too long") && !strings.Contains(failure.Reason, ": an argument holds") {
		return fmt.Errorf("USER_JOB_WRAPPER: %s", failure.Reason)
	}
	path := filepath.Join(dir, wrapperErrorName)
	if _, err := os.Lstat(path); err != nil || finished.Exit.GetCode() == 0 {
		return nil //nolint:nilerr // it has left no complaint
	}
	const longest = 1000
	finished.Exit = nil
	return fmt.Errorf("USER_JOB_WRAPPER %s failed: %s", r.setup.wrapper, oneLine(r.link.readEnd(r.forced, r.as.Account, path, longest)))
}
