package rig

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/kuntur-htc/kuntur/internal/layout"
)

// Patience bounds every wait. Only a failure uses it up, so it allows for a very busy machine.
const Patience = time.Minute

// Eventually reports whether a condition comes true within [Patience].
func Eventually(condition func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// A Member is a live process of a pool.
type Member struct {
	*process.Process
	Name string // the last element of its argv[0], such as "condor_schedd"
}

// Processes returns the machine's live processes.
func Processes() (found []Member) {
	pids, _ := process.Pids() // where they cannot be listed, there are no pools either
	for _, pid := range pids {
		candidate := &process.Process{Pid: pid}
		if argv, _ := candidate.CmdlineSlice(); len(argv) > 0 {
			found = append(found, Member{candidate, filepath.Base(argv[0])})
		}
	}
	return found
}

// Members returns the processes of the pool in a directory: those with one of the names, or with no names, all.
// Their environment gives them away: daemons have the directory in HOME, delegates in GORACE and jobs in TMPDIR.
// That finds them wherever the state has been put, and no other pool's.
func Members(dir string, names ...string) []Member {
	return slices.DeleteFunc(Processes(), func(m Member) bool {
		if len(names) > 0 && !slices.Contains(names, m.Name) {
			return true
		}
		env, _ := m.Environ() // it has gone, or is another user's
		return !slices.ContainsFunc(env, func(variable string) bool { return strings.Contains(variable, dir+"/") })
	})
}

// Kill ends daemons of the pool in a directory as kill -9 does, and returns when they are dead.
func Kill(dir string, daemons ...string) error {
	var victims []Member
	for _, name := range daemons {
		var found []Member
		if !Eventually(func() bool { found = Members(dir, name); return len(found) == 1 }) {
			return fmt.Errorf("the pool has %d processes named %s, not one", len(found), name)
		}
		victims = append(victims, found[0])
	}
	// All are frozen first, so that none gets to react to another's death.
	for _, signal := range []func(*process.Process) error{(*process.Process).Suspend, (*process.Process).Kill} {
		for _, victim := range victims {
			if err := signal(victim.Process); err != nil {
				return fmt.Errorf("kill %s: %w", victim.Name, err)
			}
		}
	}
	alive := func(m Member) bool {
		return slices.ContainsFunc(victims, func(v Member) bool { return v.Pid == m.Pid })
	}
	if !Eventually(func() bool { return !slices.ContainsFunc(Members(dir, daemons...), alive) }) {
		return fmt.Errorf("%v survived kill -9", daemons)
	}
	return nil
}

// Stop ends the masters of the pool in a directory in good order, and then whatever else is left of it.
func Stop(dir string) (err error) {
	if runtime.GOOS != "linux" {
		return nil
	}
	for _, master := range Members(dir, layout.Master) {
		_ = master.Terminate() // it may be leaving by itself
	}
	if !Eventually(func() bool { return len(Members(dir, layout.Master)) == 0 }) {
		err = fmt.Errorf("%s did not stop within %v of SIGTERM", layout.Master, Patience)
	}
	gone := Eventually(func() bool {
		left := Members(dir)
		for _, m := range left {
			_ = m.Kill() // the next round tells whether it worked
		}
		return len(left) == 0
	})
	if !gone {
		return errors.Join(err, errors.New("processes of the pool survived kill -9"))
	}
	return err
}
