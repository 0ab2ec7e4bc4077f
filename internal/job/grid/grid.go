// Package grid is what submit, the queue and the gridmanager agree on about the grid universe: how a resource is named,
// and what a job there may not ask for.
package grid

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/slurm"
)

// Universe is the JobUniverse of a grid job.
const Universe = job.Grid

// Manager is the argv[0] of the process that looks after one user's grid jobs.
const Manager = "condor_gridmanager"

// The grid types that run.
const (
	Batch  = "batch"
	Condor = "condor"
)

// Slurm is the one resource of the type [Batch].
const Slurm Resource = "batch slurm"

// A Resource is a GridResource in its one spelling: words with a space between them, the first of which is its type.
type Resource string

// Parse reads a GridResource, and refuses one that no job can be sent to.
func Parse(text string) (Resource, error) {
	const remedy, longestNames = "; write batch slurm, or condor SCHEDD POOL", 1024
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return "", errors.New("it names no resource" + remedy)
	}
	switch fields[0] = strings.ToLower(fields[0]); {
	case fields[0] == Condor && len(fields) != 3:
		return "", errors.New("the type condor needs a schedd's name and its pool's address" + remedy)
	case fields[0] == Condor && len(fields[1])+len(fields[2]) > longestNames:
		return "", fmt.Errorf("a schedd's name and its pool's address may have %d bytes together", longestNames)
	case fields[0] == Condor:
		return Resource(strings.Join(fields, " ")), nil
	case fields[0] != Batch:
		return "", fmt.Errorf("the grid type %.40s is not supported yet"+remedy, fields[0])
	case len(fields) == 1:
		return "", errors.New("it names no batch system" + remedy)
	case !strings.EqualFold(fields[1], "slurm"):
		return "", fmt.Errorf("the batch system %.40s is not supported yet"+remedy, fields[1])
	case len(fields) > 2:
		return "", fmt.Errorf("a Slurm on another host (%.80s) is not supported yet; submit on a machine that has sbatch, with batch slurm", fields[2])
	}
	return Slurm, nil
}

// Type returns the first word.
func (r Resource) Type() string {
	kind, _, _ := strings.Cut(string(r), " ")
	return kind
}

// Name returns the second word: a batch system's name, or a schedd's.
func (r Resource) Name() string {
	return append(strings.Fields(string(r)), "", "")[1]
}

// Pool returns the third word, which only the type [Condor] has.
func (r Resource) Pool() string {
	return append(strings.Fields(string(r)), "", "", "")[2]
}

// A Lack is something that a job asks for, and that its resource cannot give.
type Lack struct{ Command, Why string }

func (l *Lack) Error() string { return l.Command + ": " + l.Why }

// Vet returns a grid job's resource, or the first thing that keeps it from being sent there.
func Vet(has job.Attributes) (Resource, *Lack) {
	resource, err := Parse(has.Text("GridResource"))
	if err != nil {
		return "", &Lack{"grid_resource", err.Error()}
	}
	if resource != Slurm {
		return resource, nil
	}
	lack := func(command, what string) (Resource, *Lack) {
		return "", &Lack{command, "a job for Slurm cannot have " + what + "; remove it, or run the job in the vanilla universe on a pilot (`kuntur pilot slurm`)"}
	}
	for _, feature := range beyondSlurm {
		expr := has.My.Lookup(classad.NameOf(feature.attribute))
		if expr != nil && !slices.Contains([]string{"undefined", "false", `""`}, expr.String()) {
			return lack(feature.command, feature.what)
		}
	}
	if strings.EqualFold(has.Text("WhenToTransferOutput"), "ON_EXIT_OR_EVICT") {
		return lack("when_to_transfer_output", "its files sent back at an eviction")
	}
	for _, named := range texts {
		switch text := has.Text(named.attribute); {
		case strings.Contains(text, "$$("):
			return lack(named.command, "$$(), since it is matched with no machine")
		case strings.Contains(text, "\x00"):
			return lack(named.command, "a NUL character")
		case named.files && strings.Contains(text, "://"):
			return lack(named.command, "a URL")
		}
	}
	if _, err := SlurmOptions(has); err != nil {
		return "", &Lack{"batch_extra_submit_args", err.Error()}
	}
	return resource, nil
}

// SlurmOptions returns the words of batch_extra_submit_args, which single quotes group.
func SlurmOptions(has job.Attributes) ([]string, error) {
	text, _ := words.Enclosed(strings.TrimSpace(has.Text("BatchExtraSubmitArgs")))
	options, err := words.SplitArguments(text)
	if err != nil {
		return nil, err
	}
	return options, slurm.CheckExtra(options)
}

// beyondSlurm is what only a startd gives a job.
var beyondSlurm = [...]struct{ attribute, command, what string }{
	{"DockerImage", "docker_image", "a container"}, {"WantContainer", "container_image", "a container"}, {"WantDocker", "docker_image", "a container"},
	{"CronMinute", "cron_minute", "a schedule"},
	{"CronHour", "cron_hour", "a schedule"}, {"CronDayOfMonth", "cron_day_of_month", "a schedule"},
	{"CronMonth", "cron_month", "a schedule"}, {"CronDayOfWeek", "cron_day_of_week", "a schedule"},
	{"DeferralTime", "deferral_time", "a deferred start"},
	{"SuccessCheckpointExitCode", "checkpoint_exit_code", "checkpoints"}, {"WantIOProxy", "want_io_proxy", "chirp"},
	{"TransferPlugins", "transfer_plugins", "plug-ins"}, {"ConcurrencyLimits", "concurrency_limits", "concurrency limits"},
	{"AllowedExecuteDuration", "allowed_execute_duration", "this limit, for which batch_runtime stands"},
	{"RequireGPUs", "require_gpus", "a condition on its GPUs"}, {"RemoteIwd", "remote_initialdir", "a second directory"},
}

var texts = [...]struct {
	attribute, command string
	files              bool
}{
	{"Cmd", "executable", true}, {"In", "input", true}, {"Out", "output", true}, {"Err", "error", true},
	{"TransferInput", "transfer_input_files", true}, {"TransferOutput", "transfer_output_files", true},
	{"TransferOutputRemaps", "transfer_output_remaps", true}, {"OutputDestination", "output_destination", true},
	{"Iwd", "initialdir", false}, {"Arguments", "arguments", false}, {"Args", "arguments", false},
	{"Environment", "environment", false}, {"Env", "environment", false},
}
