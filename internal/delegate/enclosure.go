package delegate

import (
	"os"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Enclosure is the cgroup that a job is started in.
type Enclosure interface {
	Entrance() process.Cgroup
	// Admit lets a launcher use the entrance of this enclosure, and of its user's later ones.
	Admit(launcher int) error
}

// enclose says in a request which cgroup it is for, and returns the descriptors that must go with it.
func (l *launcher) enclose(request *wire.Launch, in Enclosure) ([]*os.File, error) {
	entrance := cgroupOf(in)
	if entrance.Dir == nil && entrance.Enter == nil { // it has none, or a Job Object, in which the daemon puts it
		return nil, nil
	}
	if !l.admitted {
		if err := in.Admit(l.child.Pid); err != nil {
			return nil, err
		}
		l.admitted = true
	}
	if entrance.Dir != nil {
		request.CgroupVersion = 2
		return []*os.File{entrance.Dir}, nil
	}
	request.CgroupVersion = 1
	return slices.Concat(entrance.Enter, entrance.Leave), nil
}

func cgroupOf(in Enclosure) process.Cgroup {
	if in == nil {
		return process.Cgroup{}
	}
	return in.Entrance()
}

// entranceOf is the inverse of [launcher.enclose].
func entranceOf(request *wire.Launch, files []*os.File) process.Cgroup {
	switch request.CgroupVersion {
	case 1:
		return process.Cgroup{Enter: files[:len(files)/2], Leave: files[len(files)/2:]}
	case 2:
		return process.Cgroup{Dir: files[0]}
	}
	return process.Cgroup{}
}

// handsOver reports whether the daemon will be the job's parent. Otherwise the launcher is.
func handsOver(request *wire.Launch) bool { return process.CanHandOver && request.CgroupVersion != 2 }
