package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/slurm"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// Slurm runs pilots as the user's batch jobs, each of which has its pilot's name.
type Slurm struct {
	Spec
	Partition, Account string
	Extra              []string // sbatch's options
	Dir                string   // for tokens and output, which the nodes must see too

	ids map[string]string // by name, of the latest list
	// misfits were found in the first list with no hope of starting. They may have been made with other flags, so they are replaced.
	misfits []string
}

// System returns its name.
func (*Slurm) System() string { return "Slurm" }

// client keeps this machine's configuration from reaching the pilots through sbatch's environment.
func (*Slurm) client() slurm.Client {
	return slurm.Client{Env: slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "_CONDOR_") || strings.HasPrefix(variable, "CONDOR_CONFIG=")
	})}
}

func (s *Slurm) tokenFile(name string) string  { return filepath.Join(s.Dir, name+".token") }
func (s *Slurm) outputFile(name string) string { return filepath.Join(s.Dir, name+".out") }

func commentOf(tag string) string { return "kuntur-pilot " + tag + " " }

// List asks squeue once.
func (s *Slurm) List(ctx context.Context, tag string) (pilots []plan.Pilot, _ error) {
	jobs, err := s.client().Jobs(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(jobs, func(a, b slurm.Job) int { return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID)) })
	first := s.ids == nil
	s.ids = map[string]string{}
	for _, j := range jobs {
		size, ours := strings.CutPrefix(j.Comment, commentOf(tag))
		if !ours || !filepath.IsLocal(j.Name) {
			continue
		}
		pilot := plan.Pilot{Name: j.Name, Size: sizeOf(size), Phase: plan.Queued, Reason: j.Reason}
		if j.State.Started() {
			pilot.Phase = plan.Started
		} else if j.State.Ended() {
			pilot.Phase, pilot.Dead, pilot.Reason = plan.Ended, seenToEnd(j), s.failureOf(j)
		} else if cause, _ := why.PilotMisfit(j.Reason); first && cause != "" {
			s.misfits = append(s.misfits, j.Name)
		}
		pilot.Stranded = pilot.Phase == plan.Queued && slices.Contains(s.misfits, j.Name)
		s.ids[j.Name], pilots = j.ID, append(pilots, pilot)
	}
	return pilots, nil
}

// seenToEnd reports whether the node itself said that the job had ended. One that is cut off may still be running it.
func seenToEnd(j slurm.Job) bool {
	return j.State == slurm.Completed || j.State == slurm.OutOfMemory || j.State != slurm.NodeFail && (j.ExitCode != 0 || j.Signal != 0)
}

func (s *Slurm) failureOf(j slurm.Job) string {
	if j.State == slurm.Completed {
		return ""
	}
	text := fmt.Sprintf("Slurm's job %s ended as %s", j.ID, j.State)
	if j.ExitCode != 0 {
		text += fmt.Sprintf(", with status %d", j.ExitCode)
	}
	output, err := slurm.Tail(s.outputFile(j.Name))
	switch said := lastWords(output); {
	case j.State == slurm.Cancelled: // its output only says that it was at work
	case said != "":
		return text + ": " + said
	case errors.Is(err, fs.ErrNotExist) && j.State == slurm.Failed:
		return text + ", and left no output; the nodes must be able to write in " + s.Dir + " (--dir)"
	}
	return text
}

// Launch takes one sbatch for each pilot: they differ in their tokens and sizes. A size that is refused is not tried again.
func (s *Slurm) Launch(ctx context.Context, tag string, orders []Order) (first error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	refused := map[plan.Size]bool{}
	for _, order := range orders {
		if refused[order.Size] {
			continue
		}
		err := writeSecret(s.tokenFile(order.Name), order.Token)
		if err == nil {
			_, err = s.client().Submit(ctx, s.request(tag, order), s.script(order))
		}
		if err == nil {
			continue
		}
		_ = os.Remove(s.tokenFile(order.Name)) // its invitation is about to be withdrawn anyway
		first, refused[order.Size] = cmp.Or(first, err), true
		if slurm.TroubleOf(err) != slurm.Refused {
			break
		}
	}
	return first
}

func writeSecret(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return cmp.Or(err, file.Close())
}

func (s *Slurm) request(tag string, order Order) slurm.Request {
	return slurm.Request{
		Name: order.Name, Comment: commentOf(tag) + label(order.Size), Partition: s.Partition, Account: s.Account, Extra: s.Extra,
		CPUs: int(order.Cpus), GPUs: int(order.GPUs), MemoryMB: order.Memory + ownMemory, Limit: s.Time,
		Dir: s.Dir, Output: s.outputFile(order.Name),
	}
}

// The shell stays, and outlives a SIGTERM, to remove the state. The allocation may be shorter than was asked for.
const scriptFormat = `#!/bin/sh
token=$(cat %[1]s) || exit
rm -f %[1]s
state=$(mktemp -d "${TMPDIR:-/tmp}/kuntur-pilot.XXXXXX") || exit
trap 'chmod -R u+rwX "$state"; rm -rf "$state"' EXIT
trap : TERM INT
latest=$(($(date +%%s) + %[2]d))
end=${SLURM_JOB_END_TIME:-$(SLURM_TIME_FORMAT=%%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%%e 2>/dev/null)}
[ "$end" -le "$latest" ] 2>/dev/null || end=$latest
export %[4]s
%[5]s --dir "$state" --deadline "@$((end - %[3]d))" - <<END
$token
END
`

func (s *Slurm) script(order Order) string {
	return fmt.Sprintf(scriptFormat, slurm.Quote(s.tokenFile(order.Name)), s.Time/time.Second, windDown/time.Second,
		slurm.Command(s.environment(order)...), slurm.Command(s.command(order)...))
}

// Show returns the script, with sbatch's arguments in a comment.
func (s *Slurm) Show(_ context.Context, tag string, order Order) (string, error) {
	arguments, err := s.request(tag, order).Arguments()
	first, rest, _ := strings.Cut(s.script(order), "\n")
	return first + "\n# sbatch " + strings.ReplaceAll(slurm.Command(arguments...), "\n", "\n# ") + "\n" + rest, err
}

// Cancel asks scancel once.
func (s *Slurm) Cancel(ctx context.Context, names []string) error {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = s.ids[name]
	}
	return s.client().Cancel(ctx, ids...)
}

// Forget removes the pilots' files.
func (s *Slurm) Forget(_ context.Context, names []string) (first error) {
	for _, name := range names {
		for _, path := range []string{s.tokenFile(name), s.outputFile(name)} {
			if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
				first = cmp.Or(first, err)
			}
		}
	}
	return first
}
