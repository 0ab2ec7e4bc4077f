package spool

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An unpacking is an upload on its way to the disk. Nothing that it names can land outside its root.
type unpacking struct {
	area    string
	root    *os.Root
	written transfer.Written
	times   []byte
}

// Unpack stores an upload under a new name in an area, and syncs it.
func Unpack(ctx context.Context, area, incoming string, upload io.Reader) error {
	dir := filepath.Join(area, incoming)
	if err := os.MkdirAll(filepath.Join(dir, filesDir), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacking{area: area, root: root}
	for archive := tar.NewReader(bufio.NewReaderSize(upload, wire.ParcelBytes)); ; {
		header, err := archive.Next()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("the upload broke off: %w", err)
		}
		if header.Name == endName {
			break
		}
		if err := u.take(ctx, header, archive); err != nil {
			return err
		}
	}
	_, _ = io.Copy(io.Discard, upload) // the padding, which its sender must be able to write
	u.written.Add(dir, inputsName, 0)
	return cmp.Or(root.WriteFile(inputsName, u.times, 0o600), u.written.Sync(ctx))
}

func (u *unpacking) take(ctx context.Context, header *tar.Header, content io.Reader) error {
	if err := paths.Local.Check(header.Name); err != nil {
		return fmt.Errorf("%w; rename it", err)
	}
	if !filepath.IsLocal(header.Name) {
		return fmt.Errorf("the upload names %q, which is outside it", header.Name)
	}
	if err := room(u.area)(header.Size); err != nil {
		return err
	}
	u.written.Add(u.root.Name(), header.Name, header.Size)
	switch mode := fs.FileMode(header.Mode).Perm(); header.Typeflag {
	case tar.TypeDir:
		return u.root.MkdirAll(header.Name, mode|0o700)
	case tar.TypeLink:
		return u.link(ctx, header.Linkname, header.Name)
	case tar.TypeReg:
		return u.store(ctx, header, content)
	}
	return fmt.Errorf("the upload holds %q, which is neither a file nor a directory", header.Name)
}

func (u *unpacking) store(ctx context.Context, header *tar.Header, content io.Reader) error {
	program, hash := header.PAXRecords[programRecord] != "", sha256.New()
	if program {
		content = io.TeeReader(content, hash)
	}
	err := u.write(ctx, header.Name, header.FileInfo(), content, false)
	if err == nil && program {
		err = u.share(header.Name, hex.EncodeToString(hash.Sum(nil)))
	}
	if err != nil {
		return err
	}
	return u.noteTime(header.Name)
}

func (u *unpacking) write(ctx context.Context, name string, like fs.FileInfo, content io.Reader, sync bool) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// An input is dated well before any output, however coarse the file system's clock.
	modified := like.ModTime()
	if latest := time.Now().Add(-2 * time.Second); modified.After(latest) {
		modified = latest
	}
	err = cmp.Or(transfer.Copy(ctx, file, content, like.Size()), file.Chmod(like.Mode().Perm()|0o400))
	return cmp.Or(err, osfile.CloseDated(u.root, name, file, modified, sync && err == nil))
}

func (u *unpacking) noteTime(name string) error {
	info, err := u.root.Stat(name)
	if err == nil {
		u.times = append(strconv.AppendInt(u.times, info.ModTime().UnixNano(), 10), '\n')
	}
	return err
}

// share replaces a program with the area's copy of the same bytes, or else syncs it and makes it that copy.
func (u *unpacking) share(name, digest string) error {
	known := filepath.Join(u.area, executablesDir, digest)
	own, spare := filepath.Join(u.root.Name(), name), filepath.Join(u.root.Name(), digest)
	if os.Link(known, spare) == nil {
		return osfile.Rename(spare, own)
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY, 0) // Windows syncs only what is open for writing
	if err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return err
	}
	if os.MkdirAll(filepath.Dir(known), 0o700) == nil {
		_ = os.Link(own, known) // without it, the next submit stores the program again
	}
	return nil
}

func (u *unpacking) link(ctx context.Context, from, name string) error {
	err := u.root.Link(from, name)
	// Of two inputs with one name, the later wins.
	if errors.Is(err, fs.ErrExist) && u.root.Remove(name) == nil || errors.Is(err, fs.ErrNotExist) && u.root.MkdirAll(path.Dir(name), 0o755) == nil {
		err = u.root.Link(from, name)
	}
	if osfile.Errno(err) != osfile.TooManyLinks {
		return err
	}
	// The file has all the names that it can have, so the jobs from here on share a copy.
	full, err := u.root.Open(from)
	if err != nil {
		return err
	}
	defer full.Close()
	info, err := full.Stat()
	if err == nil {
		err = cmp.Or(room(u.area)(info.Size()), u.root.Remove(from))
	}
	if err == nil {
		err = cmp.Or(u.write(ctx, from, info, full, true), u.noteTime(from), u.root.Link(from, name))
	}
	return err
}

// Place moves those of the clusters that an upload holds to where their jobs look, and drops the rest of it.
func Place(area, incoming string, clusters []string) error {
	dir := filepath.Join(area, incoming)
	for _, cluster := range clusters {
		from, to := filepath.Join(dir, cluster), filepath.Join(area, cluster)
		err := os.Link(filepath.Join(dir, inputsName), filepath.Join(from, inputsName))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		// A submit that never committed may have had the same number.
		if err := cmp.Or(err, os.RemoveAll(to), osfile.Rename(from, to)); err != nil {
			return err
		}
		transfer.SyncDir(to)
	}
	err := os.RemoveAll(dir)
	transfer.SyncDir(area)
	return err
}

// SendOutputs sends what a job has left in its directory of the spool, which is the plan's.
func SendOutputs(ctx context.Context, plan *wire.TransferPlan, sink transfer.Sink) error {
	text, err := os.ReadFile(filepath.Join(filepath.Dir(plan.Iwd), inputsName))
	if err != nil {
		return fmt.Errorf("the job's files are not in the spool: %w", err)
	}
	times := map[string]bool{}
	for line := range strings.FieldsSeq(string(text)) {
		times[line] = true
	}
	isInput := func(info fs.FileInfo) bool { return times[strconv.FormatInt(info.ModTime().UnixNano(), 10)] }
	return transfer.SendLanded(ctx, plan, isInput, sink)
}
