// Package slurm drives Slurm through its own commands, as the user who runs it.
//
// A [Request] and a script go to [Client.Submit]; text reaches the script through [Quote] and [Command]. [Client.Jobs]
// lists all the user's jobs in one call, and [Tail] reads what one printed last. Every failure of a command is an [*Error],
// whose [Trouble] says whether to wait or give up. Nothing here needs Slurm's accounting database, so a job is forgotten
// MinJobAge after its end.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Client runs Slurm's commands, which it finds on this process's PATH.
type Client struct {
	Env []string // their environment
}

// Trouble is what a failure means for whoever called.
type Trouble int

const (
	Refused     Trouble = iota // Slurm said no, and would again
	Unreachable                // nothing was done, and it may work later
	Uncertain                  // no answer came, so it may have been done, or may yet be
	Missing                    // the command could not be started
)

// An Error is a command's failure, in Slurm's own words.
type Error struct {
	Program string
	Words   string
	Trouble Trouble
}

func (e *Error) Error() string { return e.Program + ": " + e.Words }

// TroubleOf returns the meaning of an error from this package.
func TroubleOf(err error) Trouble {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Trouble
	}
	return Refused
}

// Submit queues a script, which starts with #!, and returns the job's id. The script travels on standard input, so it is
// on no command line and in no file.
func (c Client) Submit(ctx context.Context, request Request, script string) (string, error) {
	arguments, err := request.Arguments()
	if err != nil {
		return "", err
	}
	output, err := c.run(ctx, script, "sbatch", arguments...)
	if err != nil {
		return "", err
	}
	// A site's wrapper may print a greeting.
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if id, _, _ := strings.Cut(strings.TrimSpace(line), ";"); isNumber(id) {
			return id, nil
		}
	}
	return "", &Error{"sbatch", fmt.Sprintf("its answer %q holds no job id", output), Uncertain}
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// Jobs lists the user's jobs, including those that have ended and that Slurm still remembers.
func (c Client) Jobs(ctx context.Context) ([]Job, error) {
	output, err := c.run(ctx, "", "squeue", "--me", "--all", "--noheader", "--states=all", "--Format="+listFormat())
	if err != nil {
		return nil, err
	}
	return parseJobs(output)
}

// Cancel ends jobs. One that has ended already, or is unknown, is no error. A job may take a while to go.
func (c Client) Cancel(ctx context.Context, ids ...string) error {
	const idsInOneCall = 1000
	for batch := range slices.Chunk(ids, idsInOneCall) {
		if _, err := c.run(ctx, "", "scancel", append([]string{"--quiet", "--"}, batch...)...); err != nil {
			return err
		}
	}
	return nil
}

func (c Client) run(ctx context.Context, input, program string, arguments ...string) (string, error) {
	var output, complaints bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Env = c.environment()
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &output, &complaints
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		if ctx.Err() != nil {
			return "", &Error{program, "it was not started: " + ctx.Err().Error(), Unreachable}
		}
		return "", &Error{program, "it cannot be run: " + err.Error(), Missing}
	}
	err := command.Wait()
	switch {
	case command.ProcessState.Success():
		return output.String(), nil
	case ctx.Err() != nil:
		return "", &Error{program, "it gave no answer in time", Uncertain}
	case !command.ProcessState.Exited():
		return "", &Error{program, err.Error(), Uncertain}
	}
	return "", failure(program, complaints.String(), err.Error())
}

// environment leaves out the variables that would filter a listing, or change what one call does.
func (c Client) environment() []string {
	entries := slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool {
		return slices.ContainsFunc([]string{"SQUEUE_", "SCANCEL_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS="},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return append(entries, "SLURM_TIME_FORMAT=%s")
}

// failure reads a command's complaints. Slurm's exit statuses do not tell a refusal from an outage.
func failure(program, complaints, otherwise string) *Error {
	var lines []string
	for line := range strings.Lines(complaints) {
		line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(line), program+": "), "error: ")
		if line != "" && !strings.HasPrefix(line, `Try "`) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		lines = []string{otherwise}
	}
	e := &Error{Program: program, Words: strings.Join(lines, "; ")}
	says := func(pattern string) bool { return regexp.MustCompile("(?i)" + pattern).MatchString(e.Words) }
	switch {
	case says(`timed out|zero bytes were|(send|receive|shutdown) failure|unexpected message|connection reset|broken pipe`):
		e.Trouble = Uncertain
	case says(`unable to contact|connection refused|communication connection failure|standby mode|temporarily un|try again|` +
		`MaxSubmit|munge|authentication (error|credential)`):
		e.Trouble = Unreachable
	}
	return e
}
