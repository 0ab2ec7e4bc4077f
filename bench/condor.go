//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/rig"
)

// A condor is a heat on a pool that is driven through the condor_* tools.
type condor struct {
	*heat
	command   func(ctx context.Context, name string, args ...string) *exec.Cmd
	processes func() []rig.Member // among which are the pool's, if it is on this machine
}

// answerTime is how long a system may take to show that it is there.
const answerTime = 30 * time.Second

func findCondor(ctx context.Context) (system, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if _, err := exec.LookPath("condor_submit"); err != nil {
		return system{}, errors.New("condor_submit is not on PATH; `kuntur links DIR` makes the condor_* tools")
	}
	said, err := rig.Output(exec.CommandContext(ctx, "condor_version"))
	if err != nil {
		return system{}, err
	}
	name, version := identify(said)
	slots, err := rig.Output(exec.CommandContext(ctx, "condor_status", "-af", "Name"))
	if err == nil {
		_, err = rig.Output(exec.CommandContext(ctx, "condor_q", "-totals"))
	}
	if err == nil && slots == "" {
		err = errors.New("condor_status shows no slot")
	}
	if err != nil {
		return system{}, fmt.Errorf("the tools of %s %s are on PATH, but no pool answers them: %w", name, version, err)
	}
	run := func(h *heat, e event) error { return (&condor{h, exec.CommandContext, rig.Processes}).enter(e) }
	return system{name, "version " + version + ", through the tools on PATH", name == "Kuntur", run}, nil
}

// identify reads what condor_version says.
func identify(said string) (name, version string) {
	if _, rest, ok := strings.Cut(said, "BuildID: Kuntur-"); ok {
		version, _, _ = strings.Cut(rest, " ")
		return "Kuntur", version
	}
	version, _, _ = strings.Cut(strings.TrimPrefix(said, "$CondorVersion: "), " ")
	return "HTCondor", version
}

// enter does an event, if the pool can, and leaves no job behind.
func (c *condor) enter(e event) error {
	if err := c.check(needsOf(e, c.size)); err != nil {
		return err
	}
	settle()
	return errors.Join(e.condor(c, c.size.of(e)), c.removeJobs())
}

func (c *condor) tool(ctx context.Context, name string, args ...string) (string, error) {
	command := c.command(ctx, name, args...)
	command.Dir = c.dir
	if command.Env != nil {
		command.Env = append(command.Env[:len(command.Env):len(command.Env)], "PWD="+c.dir)
	}
	return rig.Output(command)
}

// ours is a constraint for this heat's jobs. They are known by their directory, which also covers a workflow's nodes,
// and a submit that was interrupted before it told its cluster.
func (c *condor) ours() string { return "Iwd == " + classad.String(c.dir).String() }

func (c *condor) drained(ctx context.Context, selection ...string) (bool, error) {
	left, err := c.tool(ctx, "condor_q", append(selection, "-limit", "1", "-af", "ProcId")...)
	return left == "", err
}

func (c *condor) removeJobs() error {
	ctx, cancel := cleaning(c.ctx)
	defer cancel()
	err := poll(ctx, func() (bool, error) {
		gone, err := c.drained(ctx, "-constraint", c.ours())
		if !gone {
			_, _ = c.tool(ctx, "condor_rm", "-constraint", c.ours()) // it fails if they are leaving by themselves
		}
		return gone, err
	})
	if err != nil {
		return fmt.Errorf("%w, with %s: %w", errJobsLeft, c.ours(), err)
	}
	return nil
}

// describe writes job.sub.
func (c *condor) describe(lines ...string) error {
	text := "log = log\nrequest_memory = 1\nrequest_disk = 1M\n" + strings.Join(lines, "\n") + "\n"
	return os.WriteFile(c.path("job.sub"), []byte(text), 0o644)
}

// submit queues job.sub, and returns its cluster.
func (c *condor) submit() (string, error) {
	said, err := c.tool(c.ctx, "condor_submit", "-terse", "job.sub")
	cluster, _, _ := strings.Cut(said, ".")
	return cluster, err
}

// finish queues job.sub, and waits for its jobs.
func (c *condor) finish() error {
	if _, err := c.submit(); err != nil {
		return err
	}
	return c.wait("log")
}

// wait runs condor_wait. That would wait for a held job for ever, so the jobs' log is looked at now and then.
func (c *condor) wait(log string) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	go func() {
		for flow.Pause(ctx, 5*time.Second) {
			if _, err := c.count(""); err != nil {
				cancel(err)
			}
		}
	}()
	if _, err := c.tool(ctx, "condor_wait", log); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Marks in an event log.
const (
	executing = "\n001 ("
	succeeded = "(return value 0)"
	aborted   = "\n009 ("
)

var holdEvent = regexp.MustCompile(`\n012 \(.*\n\s*(.*)`)

// count returns how often the jobs' log has a mark, or an error if a job has been held.
func (c *condor) count(mark string) (int, error) {
	text, err := os.ReadFile(c.path("log"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return 0, err
	}
	if held := holdEvent.FindSubmatch(text); held != nil {
		return 0, fmt.Errorf("a job was held: %s", held[1])
	}
	return bytes.Count(text, []byte(mark)), nil
}

// expect makes sure that the jobs' log has a mark so many times, and then removes the log.
func (c *condor) expect(mark string, want int) error {
	got, err := c.count(mark)
	if err == nil && got != want {
		err = fmt.Errorf("the jobs' log has %q %d times, and should have it %d times", strings.TrimSpace(mark), got, want)
	}
	return cmp.Or(err, os.Remove(c.path("log")))
}
