package batch

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// transfers reports whether a job works in a sandbox, and not in its own directory.
func transfers(has job.Attributes) bool {
	switch strings.ToUpper(has.Text("ShouldTransferFiles")) {
	case "NO":
		return false
	case "YES":
		return true
	}
	named := has.Text("TransferInput") + has.Text("TransferOutput") + has.Text("TransferOutputRemaps") + transfer.SpooledExecutable(has)
	return named != "" || transfer.NeedsSandbox(has) || spool.Spooled(has)
}

const noDirectory = "the job cannot be given a directory in GRIDMANAGER_WORK_DIR"

// stage makes a run's directory, afresh if an earlier try was cut short.
func stage(ctx context.Context, has job.Attributes, dir runDir) (*wire.Collect, error) {
	if err := transfer.CheckDirectory(has.Text("Iwd")); err != nil {
		return nil, &backend.Refusal{Code: job.HoldBadDirectory, Subcode: osfile.Errno(err), Reason: err.Error()}
	}
	if err := cmp.Or(os.RemoveAll(dir.sandbox()), os.MkdirAll(dir.sandbox(), 0o700)); err != nil {
		return nil, backend.TransferRefusal(job.HoldInputTransfer, noDirectory, err)
	}
	collect := &wire.Collect{Staged: &wire.Staged{}}
	if transfers(has) {
		collect.Plan = transfer.PlanOf(has)
		transfer.Bound(collect.Plan, grid.Ceilings(has.My), has)
		sandbox, err := transfer.OpenSandbox(dir.sandbox(), collect.Plan)
		if err != nil {
			return nil, err
		}
		defer sandbox.Close()
		if collect.Staged.Bytes, err = transfer.SendInputs(ctx, collect.Plan, sandbox); err != nil {
			return nil, err
		}
		if collect.Staged.Files, err = transfer.Stamps(dir.sandbox()); err != nil {
			return nil, err
		}
	}
	return collect, dir.noteStaged(collect)
}

func launchOf(has job.Attributes, dir runDir, plan *wire.TransferPlan) (launch, error) {
	l, program := launch{dir: has.Text("Iwd")}, transfer.Resolve(has.Text("Iwd"), has.Text("Cmd"))
	if plan != nil {
		l.dir = dir.sandbox()
	}
	stream := func(attribute string) string { return transfer.Resolve(l.dir, cmp.Or(has.Text(attribute), os.DevNull)) }
	l.stdin, l.stdout, l.stderr = stream("In"), stream("Out"), stream("Err")
	if plan.GetExecutable() != "" {
		program = transfer.ExecutableIn(l.dir, plan)
	}
	if plan.GetStdin() != "" {
		l.stdin = transfer.StdinIn(l.dir, plan)
	}
	if plan.GetStdout() != "" {
		l.stdout = filepath.Join(l.dir, transfer.StdoutName)
	}
	if plan.GetStderr() != "" {
		l.stderr = transfer.StderrIn(l.dir, plan)
	}
	arguments, err := has.Arguments()
	if err != nil {
		return l, err
	}
	declared, err := has.Environment()
	variables := map[string]string{"OMP_NUM_THREADS": strconv.FormatInt(max(has.Int("RequestCpus"), 1), 10)}
	for _, entry := range declared {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	variables["_CONDOR_SCRATCH_DIR"], variables["_CONDOR_JOB_IWD"] = dir.sandbox(), l.dir
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		l.env = append(l.env, name+"="+variables[name])
	}
	l.argv = append([]string{program}, arguments...)
	return l, err
}

// collect copies, so that it can be done again. Of a run that failed it takes only the standard streams.
func collect(ctx context.Context, has job.Attributes, dir runDir, end *wire.Finished) error {
	staged, err := dir.staged()
	if err != nil || staged.Plan == nil {
		return err
	}
	plan := staged.Plan
	success, defined := has.Value("JobSuccessExitCode").AsInt()
	unsuccessful := defined && (end.Exit.GetBySignal() || int64(end.Exit.GetCode()) != success)
	if end.Failure != nil || unsuccessful && strings.EqualFold(has.Text("WhenToTransferOutput"), "ON_SUCCESS") {
		plan.Listed, plan.Outputs = true, nil
	}
	landing := transfer.NewLanding(plan)
	sent, err := transfer.SendOutputs(ctx, dir.sandbox(), plan, staged.Staged.GetFiles(), landing)
	end.LeftBehind, end.Usage = slices.Concat(sent.LeftBehind, landing.Declined), cmp.Or(end.Usage, &wire.Usage{})
	end.Usage.BytesIn, end.Usage.BytesOut = staged.Staged.GetBytes(), sent.Bytes
	return landing.Finish(ctx, err)
}
