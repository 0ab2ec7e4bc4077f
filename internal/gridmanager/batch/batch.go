// Package batch is the grid resource "batch slurm": the Slurm that this machine's sbatch reaches, on a shared file system.
//
// Slurm's job has the run's key for its name. What Slurm forgets is kept in the run's directory; see [runDir].
package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/slurm"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type resource struct {
	slurm      slurm.Client
	user, home string
	patience   time.Duration
}

// New returns the resource, for the user whose process this is.
func New(settings *wire.GridSettings) backend.Backend {
	// A job inherits what sbatch has, and should not depend on how the pool happened to be started.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc([]string{"PATH=", "HOME=", "USER=", "LOGNAME=", "LD_LIBRARY_PATH=", "SLURM_CONF", "SBATCH_"},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return &resource{slurm.Client{Env: env}, settings.User, settings.Home, job.Seconds(settings.CallSeconds)}
}

// baseOf returns the directory that has a run's, and whether that is one of many users' in a common one.
func (r *resource) baseOf(run backend.Run) (base string, common bool) {
	dir := job.Of(run.Ad).Text(grid.RunWorkDir)
	if filepath.IsAbs(dir) {
		return filepath.Join(dir, r.user), true
	}
	return filepath.Join(r.home, dir), false
}

func (r *resource) dirOf(run backend.Run) runDir {
	base, _ := r.baseOf(run)
	return runDir(filepath.Join(base, run.Key))
}

// makeOwn makes a user's directory in a common one. Another user who had made it first could change the runs in it.
func makeOwn(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && account.Owner(info) != os.Getuid() && account.Owner(info) != 0 {
		return fmt.Errorf("%s belongs to another user (uid %d); have it removed", dir, account.Owner(info))
	}
	return err
}

func (r *resource) Submit(ctx context.Context, run backend.Run) (string, error) {
	has, dir := job.Of(run.Ad).At(time.Now()), r.dirOf(run)
	if _, lack := grid.Vet(has); lack != nil { // it may have been edited
		return "", &backend.Refusal{Reason: lack.Error()}
	}
	if base, common := r.baseOf(run); common {
		if err := makeOwn(base); err != nil {
			return "", backend.TransferRefusal(job.HoldInputTransfer, noDirectory, err)
		}
	}
	collect, err := dir.staged()
	if errors.Is(err, fs.ErrNotExist) {
		collect, err = stage(ctx, has, dir)
	}
	if err != nil {
		return "", backend.TransferRefusal(job.HoldInputTransfer, "the transfer of input files failed", err)
	}
	start, err := launchOf(has, dir, collect.Plan)
	if err != nil {
		return "", &backend.Refusal{Code: job.HoldCannotExecute, Reason: err.Error()}
	}
	options, _ := grid.SlurmOptions(has) // Vet has read them
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	id, err := r.slurm.Submit(ctx, slurm.Request{
		Name: run.Key, Dir: string(dir), Output: dir.file("slurm.log"), Extra: options,
		Partition: has.Text("BatchQueue"), Account: has.Text("BatchProject"), Limit: job.Seconds(has.Int("BatchRuntime")),
		CPUs: int(has.Int("RequestCpus")), GPUs: int(has.Int("RequestGPUs")), MemoryMB: memoryOf(has),
	}, start.script(dir))
	switch trouble := slurm.TroubleOf(err); {
	case err == nil || trouble == slurm.Uncertain:
		return id, err
	case trouble == slurm.Unreachable:
		return "", backend.Undone{Cause: err}
	case trouble == slurm.Missing:
		return "", &backend.Refusal{Reason: err.Error() + "; install Slurm's commands on the access point, and have them on the schedd's PATH"}
	}
	return "", r.refused(dir, err)
}

// refused holds a job that Slurm will not take, unless a copy that an earlier gridmanager submitted has begun meanwhile.
func (r *resource) refused(dir runDir, cause error) error {
	if err := dir.fence(); err != nil {
		return err
	}
	if id, _, err := dir.claimant(); id != "" || err != nil {
		return cause
	}
	return &backend.Refusal{Reason: "Slurm refused the job: " + cause.Error()}
}

// memoryOf leaves the choice to Slurm where the request is only the pool's default, as a routed job's may be.
func memoryOf(has job.Attributes) int64 {
	if has.Value("DefaultRequestMemory").IsUndefined() || has.Int("DefaultRequestMemory") != has.Int("RequestMemory") {
		return has.Int("RequestMemory")
	}
	return 0
}

// list returns Slurm's jobs by name.
func (r *resource) list(ctx context.Context) (map[string][]slurm.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	jobs, err := r.slurm.Jobs(ctx)
	byName := map[string][]slurm.Job{}
	for _, j := range jobs {
		byName[j.Name] = append(byName[j.Name], j)
	}
	return byName, err
}

func (r *resource) Follow(ctx context.Context, runs []backend.Run) ([]backend.Sighting, error) {
	byName, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	var copies []string
	sightings := make([]backend.Sighting, len(runs))
	for i, run := range runs {
		known := evidence{id: run.ID, listed: byName[run.Key], dir: r.dirOf(run)}
		if err := known.read(); err != nil {
			return nil, fmt.Errorf("the directory of job %v cannot be read: %w", run.Job, err)
		}
		sightings[i] = known.sighting(time.Now())
		for _, j := range known.listed {
			if known.claimant != "" && j.ID != known.claimant && !j.State.Ended() {
				copies = append(copies, j.ID)
			}
		}
	}
	return sightings, r.cancel(ctx, copies)
}

// read adds what the run's directory holds. That of a job that only waits has nothing to add.
func (e *evidence) read() (err error) {
	if len(e.listed) == 1 && e.listed[0].ID == e.id && e.listed[0].State == slurm.Pending {
		return nil
	}
	if e.claimant, e.claimed, err = e.dir.claimant(); err != nil {
		return err
	}
	if own := e.own(); own == nil || own.State.Ended() {
		e.record, err = e.dir.record()
		e.words = e.dir.lastWords()
	}
	return err
}

func (r *resource) Cancel(ctx context.Context, runs []backend.Run) error {
	for _, run := range runs {
		// If this fails, as on a full disk, the script cannot claim the run either.
		_ = r.dirOf(run).fence()
	}
	byName, err := r.list(ctx)
	if err != nil {
		return err
	}
	var ids []string
	for _, run := range runs {
		for _, j := range byName[run.Key] {
			if !j.State.Ended() && j.State != slurm.Completing {
				ids = append(ids, j.ID)
			}
		}
	}
	return r.cancel(ctx, ids)
}

func (r *resource) cancel(ctx context.Context, ids []string) error {
	ctx, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	return r.slurm.Cancel(ctx, ids...)
}

func (r *resource) Collect(ctx context.Context, run backend.Run, end *wire.Finished) error {
	err := collect(ctx, job.Of(run.Ad), r.dirOf(run), end)
	if err == nil || end.Failure != nil { // which is the root cause
		return nil
	}
	what := "the transfer of output files failed"
	if end.Exit.GetBySignal() {
		what = fmt.Sprintf("the job was killed by signal %d, and %s", end.Exit.Code, what)
	} else if end.Exit.GetCode() != 0 {
		what = fmt.Sprintf("the job exited with status %d, and %s", end.Exit.Code, what)
	}
	return backend.TransferRefusal(job.HoldOutputTransfer, what, err)
}

// Forget renames the directory first, since while it is being emptied a late copy of the job could claim it.
func (r *resource) Forget(_ context.Context, run backend.Run) error {
	dir := string(r.dirOf(run))
	if err := os.Rename(dir, dir+".gone"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &backend.Refusal{Reason: err.Error()}
	}
	if err := errors.Join(osfile.Empty(dir+".gone"), os.Remove(dir+".gone")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &backend.Refusal{Reason: err.Error()}
	}
	return nil
}
