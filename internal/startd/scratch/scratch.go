// Package scratch makes the jobs' scratch directories, and sees to it that each is gone afterwards.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

const (
	prefix = "dir_"
	// A process that was just killed may put a last file in a directory, so one failure is no news.
	quietTries   = 2
	longestPause = time.Minute
	// neighbours is how many directories are made in one part of the disk. To make a file, ext4 with no journal steps over
	// each inode that was freed nearby in the last minute, which after a few thousand short jobs costs more than all the rest.
	neighbours = 32
)

// Dirs is the directories under EXECUTE. It is safe for concurrent use.
type Dirs struct {
	// Furnishes lets a new directory have the two ad files in it, empty. They belong to the daemon's user.
	Furnishes bool

	ctx     context.Context
	execute string
	empty   func(ctx context.Context, dir string) error
	changed func()
	last    atomic.Int64
	made    atomic.Int64

	creating sync.Mutex // the kernel would make the callers take turns too, with a thread for each

	mu       sync.Mutex
	removing int
	resists  map[string]error
	progress chan struct{}
	spare    spare
}

// New returns the directories under execute. What is in one is a user's, so empty is called to remove that.
// Changed is called when the result of [Dirs.Pending] has.
func New(ctx context.Context, execute string, empty func(ctx context.Context, dir string) error, changed func()) *Dirs {
	d := &Dirs{ctx: ctx, execute: execute, empty: empty, changed: changed, resists: map[string]error{}, progress: make(chan struct{}, 1)}
	d.last.Store(time.Now().UnixMicro()) // so that no name of an earlier startd's comes again
	return d
}

// Make returns a new directory, which is empty but for what [Dirs.Furnishes] says.
func (d *Dirs) Make() (string, error) {
	if dir := d.takeSpare(); dir != "" {
		return dir, nil
	}
	return d.create()
}

func (d *Dirs) create() (string, error) {
	dir := filepath.Join(d.execute, prefix+strconv.FormatInt(d.last.Add(1), 10))
	mkdir := func() error { return os.Mkdir(dir, 0o700) }
	d.creating.Lock()
	defer d.creating.Unlock()
	var err error
	if d.made.Add(1)%neighbours == 1 {
		err = Elsewhere(d.execute, mkdir)
	} else {
		err = mkdir()
	}
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(d.execute, 0o755) == nil { // a cleaner has taken it
		err = mkdir()
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a scratch directory: %w", err)
	}
	return dir, nil
}

// RemoveLeftovers starts removing the directories of an earlier startd.
func (d *Dirs) RemoveLeftovers() error {
	entries, err := os.ReadDir(d.execute)
	for _, entry := range entries {
		if number, ok := strings.CutPrefix(entry.Name(), prefix); ok && number != "" && strings.Trim(number, "0123456789") == "" {
			d.Remove(filepath.Join(d.execute, entry.Name()))
		}
	}
	return err
}

// Remove removes a directory in the background, trying for as long as it takes, and then calls the functions.
func (d *Dirs) Remove(dir string, then ...func()) {
	d.mu.Lock()
	d.removing++
	d.mu.Unlock()
	go func() {
		runtime.Gosched() // the job's result goes out first, or it would wait behind these calls
		if d.restock(); !d.persist(dir) {
			return
		}
		for _, f := range then {
			f()
		}
	}()
}

// persist reports false if the context ended before the directory was gone.
func (d *Dirs) persist(dir string) bool {
	pause := 20 * time.Millisecond
	for try := 1; ; try, pause = try+1, min(2*pause, longestPause) {
		err := d.remove(dir)
		if err == nil || try >= quietTries {
			d.note(dir, err)
		}
		if err == nil || !flow.Pause(d.ctx, pause) {
			return err == nil
		}
	}
}

func (d *Dirs) remove(dir string) error {
	if syscall.Rmdir(dir) == nil { // a small sandbox is emptied as its outputs leave
		return nil
	}
	// Most jobs leave only the ads that they were given, and those need no delegate.
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		if removeAds(dir, info); syscall.Rmdir(dir) == nil {
			return nil
		}
	}
	if err := d.empty(d.ctx, dir); err != nil {
		return err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove %s: %w", dir, osfile.Cause(dir, err))
	}
	return nil
}

// removeAds does nothing if the directory is no longer the one that was seen. Where all may write to EXECUTE, its owner can swap it for a link.
func removeAds(dir string, seen fs.FileInfo) {
	root, err := os.OpenRoot(dir + "/.")
	if err != nil {
		return
	}
	defer root.Close()
	if opened, err := root.Stat("."); err == nil && os.SameFile(opened, seen) {
		_, _ = root.Remove(transfer.JobAdName), root.Remove(transfer.MachineAdName)
	}
}

func (d *Dirs) note(dir string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.resists[dir]
	if d.resists[dir] = err; err == nil {
		delete(d.resists, dir)
		d.removing--
	}
	if (err == nil) != (before == nil) || err != nil && err.Error() != before.Error() {
		d.changed()
	}
	flow.Signal(d.progress)
}

// Pending returns how many directories resist removal, and why the oldest does.
func (d *Dirs) Pending() (count int, why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.resists) == 0 {
		return 0, ""
	}
	return len(d.resists), d.resists[slices.Min(slices.Collect(maps.Keys(d.resists)))].Error()
}

// Settle waits, while the context allows, until only directories that resist are left to remove.
func (d *Dirs) Settle(ctx context.Context) {
	for ctx.Err() == nil {
		d.mu.Lock()
		settled := d.removing == len(d.resists)
		d.mu.Unlock()
		if settled {
			return
		}
		select {
		case <-d.progress:
		case <-ctx.Done():
		}
	}
}
