package testpool

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// Running returns how many of the pool's processes have one of the names, such as "condor_master".
func (p *Pool) Running(names ...string) int { return len(rig.Members(p.Dir, names...)) }

// Kill ends daemons as kill -9 does, and returns when they are dead. A name is an argv[0], such as "condor_schedd".
func (p *Pool) Kill(daemons ...string) {
	p.t.Helper()
	if err := p.kill(daemons); err != nil {
		p.t.Fatal(err)
	}
}

func (p *Pool) kill(daemons []string) error { return rig.Kill(p.Dir, daemons...) }

// ProcessorTime returns what the pool's live processes with one of the names have used.
func (p *Pool) ProcessorTime(names ...string) (total time.Duration) {
	p.t.Helper()
	for _, m := range rig.Members(p.Dir, names...) {
		used, err := m.ProcessorTime()
		if err != nil {
			p.t.Fatal(err)
		}
		total += used
	}
	return total
}
