package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// ErrNoDirectory marks the failure of a job whose own directory is gone.
var ErrNoDirectory = errors.New("cannot enter the job's directory")

// CheckDirectory returns an error that is [ErrNoDirectory] if this process cannot enter a job's directory.
func CheckDirectory(dir string) error {
	// The trailing dot asks for the right to enter as well.
	if _, err := os.Stat(Resolve(dir, ".")); err != nil {
		return fmt.Errorf("%w %s: %w", ErrNoDirectory, dir, osfile.Cause(dir, err))
	}
	return nil
}

// SendInputs sends a job's inputs, and returns their size.
func SendInputs(ctx context.Context, plan *wire.TransferPlan, sink Sink) (bytes int64, _ error) {
	if err := CheckDirectory(plan.Iwd); err != nil {
		return 0, err
	}
	s := sender{sink: BoundInputs(plan, sink)}
	if sandbox, ok := sink.(*Sandbox); ok {
		s.avoid, _ = os.Stat(filepath.Dir(sandbox.root.Name())) // or an input above it would be copied into itself
	}
	// The executable goes last, so that no input of the same name replaces it.
	for _, item := range append(append([]string{plan.Stdin}, plan.Inputs...), plan.Executable) {
		if item == "" {
			continue
		}
		if err := s.send(ctx, Resolve(plan.Iwd, item), Entry{Item: item}, nil); err != nil {
			return s.bytes, err
		}
	}
	return s.bytes, nil
}

// A Sandbox is the sink for a job's inputs. Nothing that it is sent can land outside it.
type Sandbox struct {
	root  *os.Root
	plan  *wire.TransferPlan
	names namer
	Bytes int64 // that it has been sent
}

// OpenSandbox returns the sink that fills a scratch directory.
func OpenSandbox(scratch string, plan *wire.TransferPlan) (*Sandbox, error) {
	return openSandbox(scratch, plan, newNamer(paths.Local, renameInput))
}

func openSandbox(scratch string, plan *wire.TransferPlan, names namer) (*Sandbox, error) {
	if styleOf(plan) == paths.Windows {
		names.seen = nil // two spellings are one name to the job's description too
	}
	if err := names.admitPlan(plan); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(scratch)
	return &Sandbox{root: root, plan: plan, names: names}, err
}

// Close releases the directory.
func (s *Sandbox) Close() error { return s.root.Close() }

// Put adds an input.
func (s *Sandbox) Put(ctx context.Context, entry Entry, content io.Reader) error {
	executable := entry.Item == s.plan.Executable
	name := path.Join(arrival(s.plan, entry.Item), entry.Below)
	if executable && entry.Below == "" {
		// A job that lists its executable as an input as well may expect it under either name.
		if base := path.Base(entry.Item); name != base && !slices.Contains(s.plan.Inputs, entry.Item) || s.has(name) {
			name = base
		}
		entry.Mode |= 0o755
	}
	if err := s.names.admit(name, name); err != nil {
		return err
	}
	s.Bytes += entry.Size
	if err := s.put(ctx, name, entry, content); err != nil {
		return cannot("write", filepath.Join(s.root.Name(), name), err)
	}
	return nil
}

// Copy brings a file or a directory of this machine into the sandbox, under a name of the caller's choice.
func (s *Sandbox) Copy(ctx context.Context, file, name string) error {
	from := sender{sink: s}
	from.avoid, _ = os.Stat(filepath.Dir(s.root.Name()))
	return from.send(ctx, file, Entry{Item: name}, nil)
}

func (s *Sandbox) has(name string) bool {
	_, err := s.root.Lstat(name)
	return err == nil
}

func (s *Sandbox) put(ctx context.Context, name string, entry Entry, content io.Reader) error {
	if entry.Mode.IsDir() {
		return s.root.MkdirAll(name, entry.Mode.Perm()|0o700)
	}
	if dir := path.Dir(name); dir != "." && entry.Below == "" {
		if err := s.root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | syscall.O_NONBLOCK
	file, err := s.root.OpenFile(name, flags, 0o600)
	if errors.Is(err, fs.ErrExist) && osfile.Outwait(func() error { return s.root.Remove(name) }) == nil { // of two inputs with one name, the later wins
		file, err = s.root.OpenFile(name, flags, 0o600)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(Copy(ctx, file, content, entry.Size), file.Chmod(entry.Mode.Perm()), file.Close()); err != nil {
		return err
	}
	// A file system's clock is coarse. An input is dated well before the job, so that any change shows.
	modified := entry.Modified
	if latest := time.Now().Add(-2 * time.Second); modified.After(latest) {
		modified = latest
	}
	return osfile.Outwait(func() error { return s.root.Chtimes(name, time.Time{}, modified) })
}

// Stamps describes the top of a sandbox, so that [SendOutputs] can tell later what has changed.
func Stamps(scratch string) (map[string]*wire.Stamp, error) {
	entries, err := os.ReadDir(scratch)
	stamps := map[string]*wire.Stamp{}
	for _, entry := range entries {
		// What Windows lists with a name may be out of date.
		if info, err := os.Lstat(osfile.Child(scratch, entry.Name())); err == nil {
			stamps[entry.Name()] = &wire.Stamp{Size: info.Size(), ModifiedNanos: info.ModTime().UnixNano()}
		}
	}
	return stamps, err
}

// WriteAd writes one of a sandbox's two ads. If the file exists, it is empty or has this very ad.
func WriteAd(file string, ad []byte) error {
	// Truncating would have ext4 flush it on close, and without O_NONBLOCK Go would spend four calls on setting and clearing that.
	written, err := osfile.OpenFile(file, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	if len(ad) > 0 {
		_, err = written.Write(ad)
	}
	return cmp.Or(err, written.Close())
}
