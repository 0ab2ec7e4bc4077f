//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// A slurm is a heat on a Slurm cluster. Its jobs are known by their name.
type slurm struct {
	*heat
	name string
}

func findSlurm(ctx context.Context) (system, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	version, err := rig.Output(exec.CommandContext(ctx, "sbatch", "--version"))
	if err == nil {
		_, err = rig.Output(exec.CommandContext(ctx, "sinfo"))
	}
	if err != nil {
		return system{}, fmt.Errorf("no Slurm cluster answers: %w", err)
	}
	version = strings.TrimSpace(version[strings.IndexByte(version, ' ')+1:])
	return system{name: "Slurm", about: "version " + version + ", through the tools on PATH", run: runSlurm}, nil
}

func runSlurm(h *heat, e event) error {
	if e.slurm == nil {
		return errNotEntered
	}
	s := &slurm{h, filepath.Base(filepath.Dir(h.dir)) + "-" + filepath.Base(h.dir)}
	settle()
	return errors.Join(e.slurm(s, h.size.of(e)), s.cancelJobs())
}

func (s *slurm) tool(ctx context.Context, name string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir = s.dir
	return rig.Output(command)
}

// submit queues a shell command, and returns its job's id.
func (s *slurm) submit(command string, flags ...string) (string, error) {
	said, err := s.tool(s.ctx, "sbatch", append(flags, "--parsable", "--job-name", s.name, "--mem=128M", "--time=5", "--wrap", command)...)
	id, _, _ := strings.Cut(strings.TrimSpace(said), ";")
	return id, err
}

func (s *slurm) states(ctx context.Context, flags ...string) ([]string, error) {
	said, err := s.tool(ctx, "squeue", append(flags, "--me", "--name", s.name, "--noheader", "--format=%T")...)
	return strings.Fields(said), err
}

// wait polls, since `sbatch --wait` looks only every few seconds, which would be held against Slurm.
func (s *slurm) wait(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		left, err := s.states(ctx)
		return len(left) == 0, err
	})
}

// check looks at the jobs that Slurm still remembers, and at the outputs of all.
func (s *slurm) check(jobs int) error {
	states, err := s.states(s.ctx, "--states=all")
	for _, state := range states {
		if state != "COMPLETED" {
			return fmt.Errorf("a job ended as %s", state)
		}
	}
	for job := 0; job < jobs && err == nil; job++ {
		_, err = os.Stat(s.path(outputName(job)))
	}
	return err
}

func (s *slurm) cancelJobs() error {
	ctx, cancel := cleaning(s.ctx)
	defer cancel()
	_, err := s.tool(ctx, "scancel", "--user", strconv.Itoa(os.Getuid()), "--name", s.name)
	if err = cmp.Or(err, s.wait(ctx)); err != nil {
		return fmt.Errorf("%w, with the name %s: %w", errJobsLeft, s.name, err)
	}
	return nil
}

func (s *slurm) finish(command string, flags ...string) error {
	if _, err := s.submit(command, flags...); err != nil {
		return err
	}
	return s.wait(s.ctx)
}

func (s *slurm) turnaround(times int) error {
	job := func() error { return s.finish("exec /bin/true", "--output", outputName(0)) }
	return s.turnarounds(times, job, func() error { return cmp.Or(s.check(1), os.Remove(s.path(outputName(0)))) })
}

var arrayLimit = regexp.MustCompile(`(?m)^MaxArraySize\s*= (\d+)`)

func (s *slurm) short(jobs int) error {
	config, err := s.tool(s.ctx, "scontrol", "show", "config")
	if err != nil {
		return err
	}
	if found := arrayLimit.FindStringSubmatch(config); found != nil {
		if limit, _ := strconv.Atoi(found[1]); limit < jobs {
			return lack(fmt.Sprintf("it needs a MaxArraySize of %d, and the cluster has %d; raise that, or lower --size", jobs, limit))
		}
	}
	err = s.timed(shortJob, jobs, func() error {
		return s.finish("exec /bin/echo $SLURM_ARRAY_TASK_ID", fmt.Sprint("--array=0-", jobs-1), "--output=out.%a")
	})
	return cmp.Or(err, s.check(jobs), checkOutputs(s.dir, jobs))
}

func (s *slurm) chain(nodes int) error {
	err := s.timed(chainNode, nodes, func() error {
		var after []string
		for node := range nodes {
			id, err := s.submit("exec /bin/true", append(after, "--output", outputName(node))...)
			if err != nil {
				return err
			}
			after = []string{"--dependency=afterok:" + id, "--kill-on-invalid-dep=yes"}
		}
		return s.wait(s.ctx)
	})
	return cmp.Or(err, s.check(nodes))
}
