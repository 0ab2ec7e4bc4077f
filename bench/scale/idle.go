//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// idle watches all the processes of a personal pool with a real startd, soon after it has run 2,000 jobs.
// Its memory is read while the delegates, which leave after half a minute, are still there.
func idle(ctx context.Context, t *trial) (err error) {
	p, err := rig.Start(ctx, t.bin, rig.Options{Settings: t.settings})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	fresh, err := proportionalMemory(p)
	if err != nil {
		return err
	}
	t.note("memory-new", "Memory of a new personal pool (PSS)", megabytes(fresh), "MB", under(80))
	if err := runEchoes(ctx, p, t.scaled(2000)); err != nil {
		return err
	}
	if err := lasting(t.window / 2)(ctx); err != nil {
		return err
	}
	used, err := proportionalMemory(p)
	if err != nil {
		return err
	}
	t.note("memory", "Memory of an idle pool, soon after jobs (PSS)", megabytes(used), "MB", under(80))
	before, began := map[int32]time.Duration{}, time.Now()
	for _, member := range rig.Members(p.Dir) {
		before[member.Pid] = processorTime(member.Pid)
	}
	if err := lasting(t.window)(ctx); err != nil {
		return err
	}
	var spent time.Duration
	for _, member := range rig.Members(p.Dir) {
		own := processorTime(member.Pid) - before[member.Pid]
		memory, _ := member.ProportionalMemory() // it may have just left
		t.say("%s has %.1f MB, and used %v", member.Name, megabytes(memory), own)
		spent += own
	}
	t.note("processor", "Processor time of an idle pool, after jobs", 100*spent.Seconds()/time.Since(began).Seconds(), "% of a core", under(0.2))
	return nil
}

func proportionalMemory(p *rig.Pool) (total int64, _ error) {
	for _, member := range rig.Members(p.Dir) {
		if memory, err := member.ProportionalMemory(); err == nil { // or it has just left
			total += memory
		}
	}
	if total == 0 {
		return 0, errors.New("the pool has no process whose memory can be read")
	}
	return total, nil
}

func runEchoes(ctx context.Context, p *rig.Pool, jobs int) error {
	text := fmt.Sprintf("executable = /bin/echo\narguments = $(Process)\noutput = out.$(Process)\nlog = log\nqueue %d\n", jobs)
	if err := os.WriteFile(filepath.Join(p.Dir, "echo.sub"), []byte(text), 0o644); err != nil {
		return err
	}
	for _, argv := range [][]string{{"condor_submit", "echo.sub"}, {"condor_wait", "-wait", "300", "log"}} {
		if _, err := p.Run(ctx, argv[0], argv[1:]...); err != nil {
			return err
		}
	}
	codes, err := p.Run(ctx, "condor_history", "-af", "ExitCode")
	if err == nil && codes != strings.Repeat("0\n", jobs) {
		err = fmt.Errorf("not all of %d jobs exited with 0", jobs)
	}
	return err
}
