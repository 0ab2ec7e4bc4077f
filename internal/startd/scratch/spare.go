package scratch

import (
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// spareFor is how closely jobs must follow each other for a directory to be made ahead, and how long it then waits.
const spareFor = 25 * time.Millisecond

// A spare is a directory that is made while the schedd commits one job's end, so that the next job need not wait for
// the file system. No job has ever had it.
type spare struct {
	dir     string
	making  bool
	wanted  bool // the last two jobs began close together
	lastUse time.Time
}

func (d *Dirs) takeSpare() (dir string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &d.spare
	if dir, s.dir, s.wanted, s.lastUse = s.dir, "", time.Since(s.lastUse) < spareFor, time.Now(); dir != "" {
		d.removing--
	}
	return dir
}

// restock makes a spare, which counts as being removed for as long as nobody takes it.
func (d *Dirs) restock() {
	d.mu.Lock()
	s := &d.spare
	needed := s.wanted && !s.making && s.dir == "" && time.Since(s.lastUse) < spareFor
	s.making = s.making || needed
	d.mu.Unlock()
	if !needed {
		return
	}
	dir, err := d.create()
	for _, name := range []string{transfer.JobAdName, transfer.MachineAdName} {
		if err == nil && d.Furnishes {
			_ = transfer.WriteAd(filepath.Join(dir, name), nil) // or else the job's delegate makes it, or says why not
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.dir, s.making = dir, false; err == nil {
		d.removing++
		time.AfterFunc(spareFor, func() { d.expire(dir) })
	}
}

func (d *Dirs) expire(dir string) {
	d.mu.Lock()
	unused := d.spare.dir == dir
	if unused {
		d.spare.dir = ""
	}
	d.mu.Unlock()
	if unused {
		d.persist(dir)
	}
}
