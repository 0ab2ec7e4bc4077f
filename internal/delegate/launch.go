package delegate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A jobStarter is the launching side of a delegate.
type jobStarter struct {
	// Only where the daemon cannot be the jobs' parent:
	reaper   *process.Reaper
	children sync.Map
}

func (s *jobStarter) launch(request *wire.Launch, files []*os.File) *wire.TaskReply {
	program := process.Program{Path: request.Path, Argv: request.Argv, Env: request.Env, Dir: request.Dir, Session: true}
	if request.Session != nil {
		program.Stdin, program.Stdout, program.Stderr, files = files[0], files[1], files[2], files[3:]
		chooseShell(request.Session, &program)
	}
	program.ForParent, program.Cgroup = handsOver(request), entranceOf(request, files)
	defer func() {
		for _, file := range []*os.File{program.Stdin, program.Stdout, program.Stderr} {
			file.Close()
		}
	}()
	if request.Ads != nil {
		if err := writeAds(request.Ads); err != nil {
			return &wire.TaskReply{Failure: inputFailure(err)}
		}
	}
	if failure := openStreams(request, &program); failure != nil {
		return &wire.TaskReply{Failure: failure}
	}
	named := program.Path
	pid, err := 0, interpret(request, &program)
	if err == nil {
		pid, err = process.Restrained(request.Cores, request.Nicer, func() (int, error) { return s.start(program) })
	}
	if errors.Is(err, process.ErrCgroup) || errors.Is(err, process.ErrCores) {
		return &wire.TaskReply{Failure: failure(0, err)}
	}
	if err != nil {
		return &wire.TaskReply{Failure: failure(job.HoldCannotExecute, explainExec(named, cmp.Or(osfile.CheckDrive(named), err)))}
	}
	return &wire.TaskReply{Launched: &wire.Launched{Pid: int64(pid), InheritedKb: process.OwnPeakKB()}}
}

// chooseShell makes a program the first of a visitor's shells that can be run here, if any can.
func chooseShell(session *wire.Session, program *process.Program) {
	program.Terminal = session.Terminal
	for _, shell := range session.Shells {
		if info, err := os.Stat(shell); err == nil && filepath.IsAbs(shell) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			program.Path, program.Argv[0] = shell, filepath.Base(shell)
			return
		}
	}
}

func openStreams(request *wire.Launch, program *process.Program) *wire.Failure {
	if err := transfer.CheckDirectory(request.Dir); err != nil {
		return failure(job.HoldBadDirectory, err)
	}
	if request.Session != nil {
		return nil
	}
	writing := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if request.Append {
		writing ^= os.O_TRUNC | os.O_APPEND
	}
	var err error
	if program.Stdin, err = openStream(request.Stdin, "input", os.O_RDONLY); err != nil {
		return failure(job.HoldCannotOpenIn, err)
	}
	if program.Stdout, err = openStream(request.Stdout, "output", writing); err != nil {
		return failure(job.HoldCannotOpenOut, err)
	}
	if program.Stderr, err = openStream(request.Stderr, "error", writing); err != nil {
		return failure(job.HoldCannotOpenOut, err)
	}
	out, _ := program.Stdout.Stat()
	if both, _ := program.Stderr.Stat(); os.SameFile(out, both) { // they must share a position, or overwrite each other
		program.Stderr.Close()
		program.Stderr = program.Stdout
	}
	return nil
}

func openStream(path, stream string, flags int) (*os.File, error) {
	file, err := openForJob(path, flags)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s as standard %s: %w", path, stream, err)
	}
	return file, nil
}

func (s *jobStarter) start(program process.Program) (pid int, _ error) {
	if program.ForParent {
		return process.Fork(program)
	}
	if s.reaper == nil {
		s.reaper = process.NewReaper()
	}
	child, err := s.reaper.Start(program)
	if err != nil {
		return 0, err
	}
	s.children.Store(child.Pid, child)
	return child.Pid, nil
}

func (s *jobStarter) wait(pid int) *wire.TaskReply {
	child, ok := s.children.LoadAndDelete(pid)
	if !ok {
		return &wire.TaskReply{Failure: failure(0, syscall.ECHILD)}
	}
	exit := child.(*process.Child).Wait()
	return &wire.TaskReply{
		Exit:  &wire.Exit{BySignal: exit.BySignal, Code: int32(exit.Code)},
		Usage: &wire.Usage{UserMicros: exit.User.Microseconds(), SystemMicros: exit.System.Microseconds(), PeakMemoryKb: exit.PeakKB},
	}
}
