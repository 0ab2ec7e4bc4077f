package testpool

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/kuntur-htc/kuntur/internal/layout"
)

// A member is a live process of a pool.
type member struct {
	*process.Process
	name string
}

// members returns the processes whose environment names the pool's directory: daemons have it in HOME,
// delegates in GORACE and jobs in TMPDIR. That finds them wherever a test has put the state, and no other test's.
func (p *Pool) members() (found []member) {
	pids, _ := process.Pids() // where they cannot be listed, there are no pool tests
	for _, pid := range pids {
		candidate := &process.Process{Pid: pid}
		env, _ := candidate.Environ() // it has gone, or is another user's
		if !slices.ContainsFunc(env, func(variable string) bool { return strings.Contains(variable, p.Dir+"/") }) {
			continue
		}
		if argv, _ := candidate.CmdlineSlice(); len(argv) > 0 {
			found = append(found, member{candidate, filepath.Base(argv[0])})
		}
	}
	return found
}

func (p *Pool) named(names ...string) []member {
	return slices.DeleteFunc(p.members(), func(m member) bool { return !slices.Contains(names, m.name) })
}

// Running returns how many of the pool's processes have one of the names, such as "condor_master".
func (p *Pool) Running(names ...string) int { return len(p.named(names...)) }

// Kill ends daemons as kill -9 does, and returns when they are dead. A name is an argv[0], such as "condor_schedd".
func (p *Pool) Kill(daemons ...string) {
	p.t.Helper()
	if err := p.kill(daemons); err != nil {
		p.t.Fatal(err)
	}
}

func (p *Pool) kill(daemons []string) error {
	var victims []member
	for _, name := range daemons {
		var found []member
		if !eventually(func() bool { found = p.named(name); return len(found) == 1 }) {
			return fmt.Errorf("the pool has %d processes named %s, not one", len(found), name)
		}
		victims = append(victims, found[0])
	}
	// All are frozen first, so that none gets to react to another's death.
	for _, signal := range []func(*process.Process) error{(*process.Process).Suspend, (*process.Process).Kill} {
		for _, victim := range victims {
			if err := signal(victim.Process); err != nil {
				return fmt.Errorf("kill %s: %w", victim.name, err)
			}
		}
	}
	alive := func(m member) bool {
		return slices.ContainsFunc(victims, func(v member) bool { return v.Pid == m.Pid })
	}
	if !eventually(func() bool { return !slices.ContainsFunc(p.members(), alive) }) {
		return fmt.Errorf("%v survived kill -9", daemons)
	}
	return nil
}

// stop ends the masters in good order, so that shutting down is tested too, and then whatever else is left.
func (p *Pool) stop() {
	if runtime.GOOS != "linux" {
		return
	}
	for _, master := range p.named(layout.Master) {
		_ = master.Terminate() // it may be leaving by itself
	}
	if !eventually(func() bool { return p.Running(layout.Master) == 0 }) {
		p.t.Errorf("%s did not stop within %v of SIGTERM", layout.Master, Patience)
	}
	gone := eventually(func() bool {
		left := p.members()
		for _, m := range left {
			_ = m.Kill() // the next round tells whether it worked
		}
		return len(left) == 0
	})
	if !gone {
		p.t.Error("processes of the pool survived kill -9")
	}
}
