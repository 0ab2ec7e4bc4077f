//go:build linux

package main

import (
	"cmp"
	"sync"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A gate is a file system whose writes can be made to hang.
type gate struct {
	fuse.RawFileSystem
	server *fuse.Server
	shut   sync.RWMutex
	hung   bool
}

func mountGate(at, behind string) (*gate, error) {
	root, err := fs.NewLoopbackRoot(behind)
	if err != nil {
		return nil, err
	}
	options := &fs.Options{MountOptions: fuse.MountOptions{AllowOther: true, DirectMountStrict: true, DisabledCapabilities: fuse.CAP_PASSTHROUGH}}
	g := &gate{RawFileSystem: fs.NewNodeFS(root, options)}
	if g.server, err = fuse.NewServer(g, at, &options.MountOptions); err != nil {
		return nil, err
	}
	go g.server.Serve()
	return g, g.server.WaitMount()
}

func (g *gate) hang() error {
	g.shut.Lock()
	g.hung = true
	return nil
}

func (g *gate) resume() error {
	if g.hung {
		g.hung = false
		g.shut.Unlock()
	}
	return nil
}

func (g *gate) unmount() error { return cmp.Or(g.resume(), g.server.Unmount()) }

// Write waits at the gate.
func (g *gate) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	g.shut.RLock()
	defer g.shut.RUnlock()
	return g.RawFileSystem.Write(cancel, in, data)
}

// Writev waits at the gate.
func (g *gate) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	g.shut.RLock()
	defer g.shut.RUnlock()
	return g.RawFileSystem.Writev(cancel, in, data)
}
