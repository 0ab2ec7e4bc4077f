package submit

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// memoryFiles is a file system in memory, where the modes of files bind everyone.
type memoryFiles struct {
	files fstest.MapFS
	calls *int
}

func (m memoryFiles) name(absolute string) string {
	*m.calls++
	return path.Join(".", filepath.ToSlash(absolute))
}

func (m memoryFiles) Stat(name string) (fs.FileInfo, error) { return m.files.Stat(m.name(name)) }
func (m memoryFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	return m.files.ReadDir(m.name(name))
}
func (m memoryFiles) Open(name string) (io.ReadCloser, error) { return m.files.Open(m.name(name)) }

func (m memoryFiles) Access(name string, _ bool) error {
	if strings.Contains(name, "locked") {
		if _, err := m.Stat(name); err == nil {
			return fs.ErrPermission
		}
	}
	_, err := m.Stat(name)
	return err
}

// testHost returns the machine of testdata/recorded.txt, with further knobs as name, value pairs.
func testHost(pairs ...string) Host {
	knobs := map[string]string{"ARCH": "X86_64", "OPSYS": "LINUX", "FILESYSTEM_DOMAIN": "pool.test", "USERNAME": "alice"}
	for i := 0; i < len(pairs); i += 2 {
		knobs[strings.ToUpper(pairs[i])] = pairs[i+1]
	}
	files := fstest.MapFS{
		"tmp":         {Mode: fs.ModeDir},
		"work/locked": {Mode: fs.ModeDir},
		"work/fifo":   {Mode: fs.ModeNamedPipe},
	}
	for name, contents := range map[string]string{
		"work/a.txt": "x\n", "work/b.txt": "y\n", "work/sub/c.txt": "z\n", "work/i.sif": "x\n", "work/empty": "",
		"work/run.sh": "#!/bin/sh\n", "work/dos.sh": "#!/bin/sh\r\n", "work/.hidden.txt": "",
		"other/x.bat": "@echo %1\r\n", "other/x.exe": "MZ\x90", "other/elf.exe": "\x7fELF", "other/sh.cmd": "#!/bin/sh\n",
		"work/t.csv":   "a,b,c\n1,2,3\n\n\"x, y\",5,6\n# c\n7 8 9 10\n",
		"work/bom.csv": "\ufeffaño,1\r\n\r\n,\rb,2",
	} {
		files[name] = &fstest.MapFile{Data: []byte(contents)}
	}
	for name, size := range map[string]int{"work/prog": 43 << 10, "bin/sh": 123 << 10, "work/tree/deep/z": 3000} {
		files[name] = &fstest.MapFile{Data: bytes.Repeat([]byte{1}, size)}
	}
	knob := func(name string) string { return knobs[strings.ToUpper(name)] }
	return Host{
		Dir: "/work", Now: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), Files: memoryFiles{files, new(int)}, Knob: knob, RawKnob: knob,
		Environ: strings.Fields("CONDOR_CONFIG=/srv/condor_config HOME=/srv/home LANG=C.UTF-8 LOGNAME=alice PATH=/srv/bin:/usr/bin:/usr/sbin TZ=UTC USER=alice"),
	}
}

// A jobText is the old-syntax text of each attribute of a job, by its name in lower case.
type jobText map[string]string

func (j jobText) with(ad *classad.Ad) jobText {
	j = maps.Clone(j)
	for name, expr := range ad.Own() {
		if j[strings.ToLower(name)] = expr.OldString(); expr.OldString() == "undefined" {
			delete(j, strings.ToLower(name))
		}
	}
	return j
}

// A recorder keeps the whole ad of every job.
type recorder struct {
	clusters int
	shared   jobText
	jobs     []jobText
	own      []int // how many attributes each job was given as
}

func (r *recorder) NewCluster() (int, error) { r.clusters++; return r.clusters, nil }

func (r *recorder) Cluster(_ int, shared *classad.Ad) error {
	r.shared = jobText{}.with(shared)
	return nil
}

func (r *recorder) Job(own *classad.Ad) error {
	r.jobs, r.own = append(r.jobs, r.shared.with(own)), append(r.own, own.Len())
	return nil
}

type discard struct{}

func (discard) NewCluster() (int, error)       { return 1, nil }
func (discard) Cluster(int, *classad.Ad) error { return nil }
func (discard) Job(*classad.Ad) error          { return nil }

func generate(t testing.TB, file string, host Host, options Options, sink Sink) (source.Problems, error) {
	d, err := Parse(t.Context(), "a.sub", file, host, options)
	if err != nil {
		return nil, err
	}
	return d.Generate(t.Context(), sink)
}

// column returns one attribute of every job, without its quotes, and with blanks between.
func (r *recorder) column(name string) string {
	var values []string
	for _, j := range r.jobs {
		values = append(values, unquote(j[strings.ToLower(name)]))
	}
	return strings.Join(values, " ")
}
