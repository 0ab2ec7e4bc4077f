package cgroup

import (
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// residueKB is the most that a job may leave charged to a group that is to be used again. Files in /dev/shm outlive
// their job and cannot be reclaimed, so they would come out of the next job's memory.
const residueKB = 1024

// A Group is the cgroup of one job, until it is released.
type Group struct {
	set      *Set
	shape    Shape
	dirs     []string
	entrance process.Cgroup
	counters counters
	spent    atomic.Int64 // CPU time, by earlier jobs
	expiry   *time.Timer  // of a spare; under the set's lock
}

// Entrance returns the descriptors by which a launcher starts a process in the group. They carry the startd's
// rights, and must not reach the job.
func (g *Group) Entrance() process.Cgroup { return g.entrance }

// Admit lets a process of the job's user use the entrances of all that user's groups. Once is enough.
func (g *Group) Admit(launcher int) error { return g.set.admit(g, launcher) }

// Usage returns what the job has used. A reading that overlaps [Group.Release] is safe, but means nothing.
func (g *Group) Usage() Usage {
	usage := g.set.usage(g)
	usage.CPU -= time.Duration(g.spent.Load())
	return usage
}

// Members returns the processes in the group, and in any that the job has made below it.
func (g *Group) Members() []int { return allMembers(g.dirs[0]) }

// Release kills all that is in the group, and returns its last usage. None of it can run again afterwards.
func (g *Group) Release() Usage {
	empty := vacant(g.dirs[0])
	usage := g.Usage()
	g.spent.Add(int64(usage.CPU))
	if empty && !usage.Killed && usage.MemoryKB <= residueKB {
		g.set.keep(g)
		return usage
	}
	kill(g.dirs[0])
	g.set.discard(g)
	return usage
}
