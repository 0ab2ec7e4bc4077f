package spool

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// In an upload, each file's bytes come once, under filesDir, and every name that a job has for it is a link.
const (
	filesDir      = "files"
	endName       = "end" // tar takes a stream that stops between two files for a whole one
	programRecord = "KUNTUR.program"
)

// A Packer writes a submit's upload.
type Packer struct {
	out     *bufio.Writer
	archive *tar.Writer
	files   int
	sent    map[source]string
	shared  map[clusterFile]string
	logs    Logs
}

type source struct {
	path    string
	program bool
}

type clusterFile struct {
	cluster int
	path    string
}

// NewPacker returns a packer that has written nothing.
func NewPacker(to io.Writer) *Packer {
	out := bufio.NewWriterSize(to, wire.ParcelBytes)
	return &Packer{out: out, archive: tar.NewWriter(out), sent: map[source]string{}, shared: map[clusterFile]string{}, logs: Logs{}}
}

// Close ends the upload.
func (p *Packer) Close() error {
	return cmp.Or(p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: endName}), p.archive.Close(), p.out.Flush())
}

type sinkFunc func(context.Context, transfer.Entry, io.Reader) error

func (f sinkFunc) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	return f(ctx, entry, content)
}

// inputs fills a job's directory as its sandbox would be filled. It returns the names at the top that
// stand for the plan's list of inputs.
func (p *Packer) inputs(ctx context.Context, id job.ID, plan *wire.TransferPlan) ([]string, error) {
	dir, top := JobDir(id), map[string]bool{}
	if err := p.add(ctx, dir, transfer.Entry{Mode: fs.ModeDir | 0o700}, nil, false); err != nil {
		return nil, err
	}
	_, err := transfer.SendInputs(ctx, plan, sinkFunc(func(ctx context.Context, entry transfer.Entry, content io.Reader) error {
		name := transfer.NameInSandbox(plan, entry)
		first, _, _ := strings.Cut(name, "/")
		if implied := entry.Item == plan.Executable || entry.Item == plan.Stdin; name != "." && (!implied || slices.Contains(plan.Inputs, entry.Item)) {
			if top[first] = true; strings.Contains(first, ",") || strings.TrimSpace(first) != first {
				return fmt.Errorf("cannot spool %q, since a list of files cannot hold that name; rename it, or list %s without the slash", first, entry.Item)
			}
		}
		return p.add(ctx, path.Join(dir, name), entry, content, entry.Item == plan.Executable)
	}))
	return slices.Sorted(maps.Keys(top)), err
}

// The kinds of file that a cluster has beside its jobs' directories.
const (
	programKind = "executable"
	keyKind     = "key"
)

// beside adds a file for the jobs of a cluster, and returns its name below the cluster's directory.
func (p *Packer) beside(ctx context.Context, file clusterFile, kind string) (string, error) {
	if name, ok := p.shared[file]; ok {
		return name, nil
	}
	name := fmt.Sprintf("%s.%d/%s", kind, len(p.shared), filepath.Base(file.path))
	p.shared[file] = name
	return name, transfer.SendFile(ctx, file.path, file.path, sinkFunc(func(ctx context.Context, entry transfer.Entry, content io.Reader) error {
		return p.add(ctx, path.Join(ClusterDir(file.cluster), name, entry.Below), entry, content, kind == programKind)
	}))
}

func (p *Packer) add(ctx context.Context, name string, entry transfer.Entry, content io.Reader, program bool) (err error) {
	file, ok := content.(*os.File)
	if !ok {
		return p.Put(ctx, name, entry, content, program)
	}
	from := source{file.Name(), program}
	if p.sent[from] == "" {
		if p.sent[from], err = p.store(ctx, entry, file, program); err != nil {
			return fmt.Errorf("cannot spool %s: %w", file.Name(), err)
		}
	}
	return p.link(name, p.sent[from])
}

// Put adds a directory, or a file that no other name shares, under a name below the area.
func (p *Packer) Put(ctx context.Context, name string, entry transfer.Entry, content io.Reader, program bool) error {
	if entry.Mode.IsDir() {
		return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: int64(entry.Mode.Perm())})
	}
	stored, err := p.store(ctx, entry, content, program)
	if err != nil {
		return err
	}
	return p.link(name, stored)
}

// store adds a file's bytes, and returns the name to link to.
func (p *Packer) store(ctx context.Context, entry transfer.Entry, content io.Reader, program bool) (string, error) {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: filesDir + "/" + strconv.Itoa(p.files), Mode: int64(entry.Mode.Perm()),
		Size: entry.Size, ModTime: entry.Modified, Format: tar.FormatPAX,
	}
	if p.files++; program {
		header.Mode, header.PAXRecords = 0o755, map[string]string{programRecord: "true"}
	}
	if err := p.archive.WriteHeader(header); err != nil {
		return "", err
	}
	return header.Name, transfer.Copy(ctx, p.archive, content, entry.Size)
}

func (p *Packer) link(name, stored string) error {
	return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: stored})
}
