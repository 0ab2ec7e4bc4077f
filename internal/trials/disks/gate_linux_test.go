package disks

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// A gate is a file system that can be made to hang as a lost NFS server does: no signal frees a caller.
type gate struct {
	fuse.RawFileSystem
	shut sync.RWMutex
}

// mountGate mounts a directory that anyone can write, and returns the function that hangs it.
func mountGate(t *testing.T, at string) (hang func() (resume func())) {
	t.Helper()
	behind := t.TempDir()
	root, err := fs.NewLoopbackRoot(behind)
	must(t, err, os.Chmod(behind, 0o777), os.Mkdir(at, 0o755))
	never := time.Duration(0)
	options := &fs.Options{AttrTimeout: &never, EntryTimeout: &never}
	options.MountOptions = fuse.MountOptions{AllowOther: true, DirectMountStrict: true}
	g := &gate{RawFileSystem: fs.NewNodeFS(root, options)}
	server, err := fuse.NewServer(g, at, &options.MountOptions)
	must(t, err)
	go server.Serve()
	must(t, server.WaitMount())
	t.Cleanup(func() { _ = server.Unmount() }) // a mount that is busy goes with the namespace
	return func() func() {
		g.shut.Lock()
		resume := sync.OnceFunc(g.shut.Unlock)
		t.Cleanup(resume)
		return resume
	}
}

func (g *gate) pass() {
	g.shut.RLock()
	defer g.shut.RUnlock()
}

func (g *gate) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	g.pass()
	return g.RawFileSystem.Lookup(cancel, in, name, out)
}

func (g *gate) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	g.pass()
	return g.RawFileSystem.GetAttr(cancel, in, out)
}

func (g *gate) Read(cancel <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	g.pass()
	return g.RawFileSystem.Read(cancel, in, buffer)
}

func (g *gate) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	g.pass()
	return g.RawFileSystem.Write(cancel, in, data)
}

func (g *gate) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	g.pass()
	return g.RawFileSystem.Writev(cancel, in, data)
}

func must(t *testing.T, results ...error) {
	t.Helper()
	for _, err := range results {
		if err != nil {
			t.Fatal(err)
		}
	}
}
