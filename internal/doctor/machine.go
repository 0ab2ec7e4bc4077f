package doctor

import (
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Place is one of the pool's directories, and the file system under it.
type Place struct {
	Knob, Path         string
	Fault              string // why the daemons cannot use it
	Type               string
	NoExec, Hung       bool
	Free, Size         uint64 // bytes; a size of 0 says that they are not known
	FreeInodes, Inodes uint64
}

// Below these, submits are refused or soon will be.
const (
	fullBelow, lowBelow = 16 << 20, 512 << 20
	fewInodes           = 1000
)

// longestExecute is what a socket's path leaves, after a scratch directory's name and what Python adds to that.
const longestExecute = 103 - len("/dir_4294967295") - len("/pymp-12345678/listener-12345678")

var (
	networked = []string{"nfs", "nfs4", "cifs", "smb3", "smbfs", "lustre", "gpfs", "ceph", "afs", "beegfs", "fuse.sshfs"}
	volatile  = []string{"tmpfs", "ramfs"}
)

// Disks judges the directories. The slots are this machine's.
func Disks(places []Place, slots []*classad.Ad) Section {
	s := Section{Name: "disk"}
	for _, p := range places {
		move := "set " + p.Knob + " to a directory on another disk"
		switch free := humanize.IBytes(p.Free); {
		case p.Fault != "":
			s.fail("mend that, or "+move, "%s: %s", p.Knob, p.Fault)
		case p.Size == 0:
		case p.Free < fullBelow:
			s.fail("free some space, or "+move, "the disk of %s (%s) is full: %s is free", p.Knob, p.Path, free)
		case p.Inodes > 0 && p.FreeInodes < fewInodes:
			s.fail("remove some files, or "+move, "the disk of %s (%s) has room for only %d more files", p.Knob, p.Path, p.FreeInodes)
		case p.Free < lowBelow:
			s.warn("free some space, or "+move, "the disk of %s (%s) has only %s free", p.Knob, p.Path, free)
		default:
			s.note("%s has %s free", p.Knob, free)
		}
		switch {
		case p.Knob == "SPOOL" && slices.Contains(networked, p.Type):
			s.warn("set LOCAL_DIR to a local disk", "SPOOL (%s) is on %s, where the queue is slow, and two machines that share it would damage it", p.Path, p.Type)
		case p.Knob == "SPOOL" && slices.Contains(volatile, p.Type):
			s.warn(move, "SPOOL (%s) is on %s, so the queue and the history are lost when the machine restarts", p.Path, p.Type)
		case p.Knob == "EXECUTE" && p.NoExec:
			s.fail("mount it without noexec, or "+move, "EXECUTE (%s) is mounted noexec, so no transferred program can run", p.Path)
		case p.Knob == "EXECUTE" && len(p.Path) > longestExecute && runtime.GOOS != "windows":
			s.note("EXECUTE has a path of %d bytes, so a job's TMPDIR may be too long for sockets, such as those of Python's multiprocessing; for those, set it to one of at most %d", len(p.Path), longestExecute)
		}
	}
	if len(slots) > 0 {
		if slot := job.Of(slots[0]); slot.Int("ScratchDirsPending") > 0 {
			s.warn("end whatever holds them; the startd keeps trying", "scratch directories resist removal (%d): %s", slot.Int("ScratchDirsPending"), slot.Text("ScratchDirsPendingReason"))
		}
	}
	s.Skipped = len(places) == 0
	if s.Skipped {
		s.note("this machine runs no daemon")
	}
	return s
}

// Cgroups judges how this machine's jobs are kept within their slots. That matters most where users share it.
func Cgroups(slots []*classad.Ad, shared bool) Section {
	s := Section{Name: "cgroups"}
	if len(slots) == 0 {
		return s.skip("no startd is known to run here")
	}
	slot := job.Of(slots[0])
	switch reason := strings.TrimSuffix(slot.Text("JobTrackingReason"), "."); {
	case slot.Bool("CgroupEnforced", false):
		s.note("jobs are limited and tracked by %s", slot.Text("JobTracking"))
	case shared && slot.Text("OpSys") == "LINUX":
		s.warn("set BASE_CGROUP, and run the daemons as a systemd service with Delegate=yes",
			"jobs have no cgroups (%s), so one can take all the memory between two samples", reason)
	default:
		s.note("jobs are measured by sampling (%s), which does for one user", reason)
	}
	return s
}
