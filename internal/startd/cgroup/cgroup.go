// Package cgroup puts each job in a Linux control group, which limits it, measures it and can kill all of it.
//
// [Open] makes one cgroup below the startd's own, and all others go below that. [Set.Take] lends a [Group] to a
// job, which is born in it: moving a process costs ten times what starting one does.
//
//	set_linux.go         the startd's cgroups: making, reusing and removing them
//	group_linux.go       one job's
//	counters_linux.go    reading what it has used
//	v1_linux.go          what is particular to cgroup v1, and v2_linux.go to v2
//	locate_linux.go      finding the startd's own cgroups
//	abandoned_linux.go   the cgroups of pools that are gone
//	files_linux.go       the kernel's files
//	jobobject_windows.go the same on Windows, where a group is a Job Object
package cgroup

import "time"

// A Shape is what a group is made for. Jobs of one shape can use the same group in turn.
type Shape struct {
	UID      int   // of the job
	Cpus     int64 // its weight when processors are scarce
	MemoryKB int64 // its limit, or 0 for none
}

// Usage is what the kernel has counted for a job.
type Usage struct {
	CPU      time.Duration
	MemoryKB int64 // now, in memory or in swap, without the page cache
	MappedKB int64 // of the page cache, mapped into its processes
	// Killed is whether a process was killed for lack of memory, and AtLimit whether the group's own limit was why.
	Killed, AtLimit bool
}
