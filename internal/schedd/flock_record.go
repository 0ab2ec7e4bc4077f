package schedd

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/statefile"
)

const flockFormat = 1

// A hostRecord is what flock.json says of a pool that has invited this schedd. The membership has a file of its own.
type hostRecord struct {
	Number  int // of that file
	Name    string
	Aliases []string // fixed when it is joined: a pool can change its addresses, and would then get another's jobs
	Revoked []string // the pool's members that it no longer trusts
	Leaving bool
	Ended   bool // the pool has revoked this schedd
}

func (f *flock) listFile() string { return filepath.Join(f.env.Dirs.Spool, "flock.json") }

func (f *flock) membershipFile(number int) string {
	return filepath.Join(f.env.Dirs.Spool, fmt.Sprintf("flock.%d.json", number))
}

// read returns the pools on record.
func (f *flock) read() ([]member, error) {
	var records []hostRecord
	if err := statefile.Read(f.listFile(), flockFormat, &records); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	members := make([]member, len(records))
	for i, record := range records {
		h, err := f.newHost(record)
		if err != nil {
			return nil, fmt.Errorf("the membership of the pool %s: %w; restore it, or take the pool out of %s", record.Name, err, f.listFile())
		}
		members[i] = member{record, h}
	}
	return members, nil
}

// change stores and adopts what an edit makes of a copy of the list.
func (f *flock) change(edit func([]member) ([]member, error)) error {
	f.changing.Lock()
	defer f.changing.Unlock()
	members, err := edit(slices.Clone(f.members()))
	if err != nil {
		return err
	}
	records := make([]hostRecord, len(members))
	for i, m := range members {
		records[i] = m.hostRecord
	}
	if err := statefile.Write(f.listFile(), flockFormat, records); err != nil {
		return fmt.Errorf("record the change: %w", err)
	}
	f.adopt(members)
	return nil
}

// amend is change for the record of one pool, which goes if keep is false.
func (f *flock) amend(h *host, edit func(*hostRecord) (keep bool)) error {
	return f.change(func(members []member) ([]member, error) {
		at := slices.IndexFunc(members, func(m member) bool { return m.host == h })
		if at >= 0 && !edit(&members[at].hostRecord) {
			members = slices.Delete(members, at, at+1)
		}
		return members, nil
	})
}
