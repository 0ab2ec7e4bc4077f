package manager

import (
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/statefile"
)

// A document is one thing that outlasts the manager. It is read and written whole, as JSON.
type document struct {
	path   func(layout.Dirs) string // of its file, whose last element is also its name in etcd
	format int
}

func (d document) name() string { return filepath.Base(d.path(layout.Dirs{})) }

var (
	registryDocument = document{layout.Dirs.Registry, registry.Format}
	accountsDocument = document{layout.Dirs.Accounts, accountsFormat}
	sleepersDocument = document{layout.Dirs.Sleepers, sleepersFormat}
	// documents is all of them, which move together when failover is turned on.
	documents = []document{registryDocument, accountsDocument, sleepersDocument}
)

// A storage keeps documents: in files, or with failover in etcd. A write may take seconds, so the manager's lock is not held over one.
type storage interface {
	// read returns [io/fs.ErrNotExist] for a document that has never been written.
	read(which document, state any) error
	write(which document, state any) error
}

type files struct{ dirs layout.Dirs }

func (f files) read(which document, state any) error {
	return statefile.Read(which.path(f.dirs), which.format, state)
}

func (f files) write(which document, state any) error {
	return statefile.Write(which.path(f.dirs), which.format, state)
}
