package spool

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A job whose inputs come after its submit is queued with the paths of [Awaiting], once [Expect] has made a place for its log.
// The inputs pass a [Late] into an upload of their own, and [PlaceJobs] then gives the job its directory, whole.

// Expect makes the directories of some clusters.
func Expect(area string, clusters []string) error {
	for _, cluster := range clusters {
		if err := os.MkdirAll(filepath.Join(area, cluster), 0o700); err != nil {
			return err
		}
	}
	transfer.SyncDir(area)
	return nil
}

// A Late is the sink that packs the inputs of queued jobs. It trusts no entry: the item must be the id of one of its jobs,
// and what is below that must stay in the job's directory.
type Late struct {
	packer *Packer
	jobs   map[string]lateJob
}

type lateJob struct {
	dir     string
	bounded transfer.Sink
}

// NewLate returns a sink that takes nothing yet.
func NewLate(to io.Writer) *Late { return &Late{packer: NewPacker(to), jobs: map[string]lateJob{}} }

// Add lets a job have inputs, up to its plan's ceiling.
func (l *Late) Add(id job.ID, plan *wire.TransferPlan) {
	dir, program := JobDir(id), plan.Executable
	l.jobs[id.String()] = lateJob{dir, transfer.BoundInputs(plan, sinkFunc(func(ctx context.Context, entry transfer.Entry, content io.Reader) error {
		return l.packer.Put(ctx, dir+"/"+entry.Below, entry, content, entry.Below == program)
	}))}
}

// Put adds an input.
func (l *Late) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	to, known := l.jobs[entry.Item]
	name := entry.Below
	switch {
	case !known:
		return fmt.Errorf("%.40q is not among the jobs that are being spooled", entry.Item)
	case name == "." || path.Clean(name) != name || paths.Local.Slashed(name) != name || !filepath.IsLocal(name) || strings.ContainsRune(name, 0):
		return fmt.Errorf("job %s: %.200q is not a name within its directory", entry.Item, name)
	}
	if err := to.bounded.Put(ctx, transfer.Entry{Below: name, Mode: entry.Mode, Size: entry.Size, Modified: time.Now()}, content); err != nil {
		return fmt.Errorf("job %s: %w", entry.Item, err)
	}
	return nil
}

// Close ends the upload. Each job has a directory in it, even one that has no inputs.
func (l *Late) Close(ctx context.Context) error {
	for _, j := range l.jobs {
		if err := l.packer.Put(ctx, j.dir, transfer.Entry{Mode: fs.ModeDir | 0o700}, nil, false); err != nil {
			return err
		}
	}
	return l.packer.Close()
}

// PlaceJobs moves jobs' directories out of an upload, over whatever an earlier try left. They are in the order of their clusters.
func PlaceJobs(area, incoming string, jobs []string) error {
	times, err := os.ReadFile(filepath.Join(area, incoming, inputsName))
	if err != nil {
		return err
	}
	for i, name := range jobs {
		to := filepath.Join(area, name)
		cluster := filepath.Dir(to)
		if err := cmp.Or(os.MkdirAll(cluster, 0o700), os.RemoveAll(to), osfile.Rename(filepath.Join(area, incoming, name), to)); err != nil {
			return err
		}
		if i+1 < len(jobs) && path.Dir(jobs[i+1]) == path.Dir(name) {
			continue
		}
		if err := addTimes(filepath.Join(cluster, inputsName), times); err != nil {
			return err
		}
		transfer.SyncDir(cluster)
	}
	transfer.SyncDir(area)
	return nil
}

func addTimes(name string, times []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, times...)) // a crash may have cut the last line
	return cmp.Or(err, file.Sync(), file.Close())
}
