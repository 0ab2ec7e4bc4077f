// Package spool is what a schedd keeps of jobs' files, as the owner's delegate and the tools see it.
// Each owner has an area, which only their delegate enters:
//
//	7/0/                    the directory of job 7.0, if it was submitted with -spool
//	7/0.checkpoints/NAME/   its checkpoint; the job's ad says which name is the whole one
//	7/nodes.2/              what the nodes of parallel job 7 share through chirp in its second run
//	7/log.0                 the event log that job 7.0 was the first of its cluster to name
//	7/executable.0/PROGRAM  a program of copy_to_spool
//	7/key.1/FILE            an S3 key of its spooled jobs
//	7/inputs                the times of the spooled inputs, which tell them from outputs
//	executables/SHA256      a hard link to each program, by which the next submit finds it
//	incoming.NAME/          a submit's upload, until it is whole
//
// An upload is a tar stream, which a [Packer] writes and [Unpack] reads. Jobs share a file through hard links,
// so it lasts as long as any of them. HTCondor's own clients send files after their jobs commit: see late.go.
// When to remove what is decided by package schedd/keeper.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
)

const (
	executablesDir    = "executables"
	inputsName        = "inputs"
	checkpointsSuffix = ".checkpoints"
	// reserve is kept free of jobs' files, so that the queue on the same disk can still be written.
	reserve = 8 << 20
)

// ClusterDir returns the name, below an area, of all that belongs to a cluster.
func ClusterDir(cluster int) string { return strconv.Itoa(cluster) }

// JobDir returns the name of a spooled job's directory.
func JobDir(id job.ID) string { return ClusterDir(id.Cluster) + "/" + strconv.Itoa(id.Proc) }

// CheckpointsDir returns the name of the directory of a job's checkpoints.
func CheckpointsDir(id job.ID) string { return JobDir(id) + checkpointsSuffix }

// NodesDir returns the name of the directory that the nodes of a parallel job share in one run.
func NodesDir(cluster int, attempt int64) string { return fmt.Sprint(cluster, "/nodes.", attempt) }

// A Holding is what a name of [List] stands for.
type Holding struct {
	job.ID            // with job.AllProcs for a cluster's directory
	Checkpoint string // the name of one, or ""
}

// HoldingOf reads a name of [List]. It is false for one that belongs to no cluster.
func HoldingOf(name string) (Holding, bool) {
	name, checkpoint, _ := strings.Cut(name, checkpointsSuffix+"/")
	id, err := job.ParseID(strings.Replace(strings.TrimSuffix(name, checkpointsSuffix), "/", ".", 1))
	return Holding{id, checkpoint}, err == nil
}

// List returns the uploads, clusters, jobs and checkpoints in an area, each directory before what it holds.
func List(area string) (names []string, _ error) {
	err := fs.WalkDir(os.DirFS(area), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || !entry.IsDir() {
			return err
		}
		held, known := HoldingOf(name)
		if known || path.Dir(name) == "." && name != executablesDir {
			names = append(names, name)
		}
		if known && (held.Proc == job.AllProcs || strings.HasSuffix(name, checkpointsSuffix)) {
			return nil
		}
		return fs.SkipDir
	})
	return names, err
}

// Remove deletes names below an area, and then the programs that no job uses.
func Remove(area string, names []string, removeAll func(string) error) (first error) {
	for _, name := range names {
		first = cmp.Or(first, removeAll(filepath.Join(area, name)))
	}
	programs, _ := os.ReadDir(filepath.Join(area, executablesDir)) // most areas have none
	for _, program := range programs {
		// A submit that links to it meanwhile keeps its copy, which the next one then does not find.
		if path := filepath.Join(area, executablesDir, program.Name()); osfile.Links(path) == 1 {
			first = cmp.Or(first, removeAll(path))
		}
	}
	return first
}

// room returns the check that a file of some size leaves the reserve free on a directory's disk.
func room(dir string) func(bytes int64) error {
	return func(bytes int64) error {
		if usage, err := disk.Usage(dir); err == nil && usage.Free < reserve+uint64(bytes) {
			return fmt.Errorf("the disk that holds the spool is full: %w", syscall.ENOSPC)
		}
		return nil
	}
}

// Full reports whether an errno says that there is no room.
func Full(errno int32) bool {
	return errno == osfile.NoSpace || errors.Is(syscall.Errno(errno), syscall.EDQUOT)
}
