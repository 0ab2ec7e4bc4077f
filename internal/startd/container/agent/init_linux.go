package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
)

// usualPath is that of an image that sets none.
const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A keeper is init.
type keeper struct {
	Greeting
	reaper *process.Reaper
	gauge  *gauge // or nil

	starting sync.Mutex // the umask is the whole process's
	job      *process.Child
	frozen   bool
	begun    chan struct{} // closed when the job has
	reported chan struct{} // closed when the job's end has been

	writing sync.Mutex
	startd  *json.Encoder
}

// serve lasts as long as the line to the startd.
func serve() (status int, _ error) {
	process.Harden()
	signal.Notify(make(chan os.Signal, 1)) // unlike ignoring them, this is not inherited
	line, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: container.Lifeline})
	if err != nil {
		return 1, err
	}
	k := &keeper{reaper: process.NewReaper(), startd: json.NewEncoder(line), begun: make(chan struct{}), reported: make(chan struct{})}
	files, commands, err := receive(line, &k.Greeting, 1)
	if err = errors.Join(err, process.AdoptOrphans()); err != nil {
		return 1, err
	}
	door, err := net.FileListener(files[0])
	if err != nil {
		return 1, err
	}
	if k.Polling > 0 {
		k.gauge = newGauge(k.MemoryKB)
		go k.keepMeasuring()
	}
	go func() {
		for conn, err := door.Accept(); err == nil; conn, err = door.Accept() {
			go k.attend(conn.(*net.UnixConn))
		}
	}()
	for next := (command{}); commands.Decode(&next) == nil; {
		k.starting.Lock()
		k.frozen = next.Freeze
		count := signalAll(map[bool]syscall.Signal{true: unix.SIGSTOP, false: unix.SIGCONT}[k.frozen])
		k.starting.Unlock()
		k.report(Report{Frozen: &count})
	}
	k.starting.Lock() // for good
	if k.job != nil {
		k.job.Kill()
		<-k.reported
	}
	signalAll(unix.SIGKILL)
	k.report(Report{Parting: true})
	return 0, nil
}

// others returns the container's processes, if it has a namespace of its own for them. Otherwise the startd can see them.
func others() (pids []int) {
	if os.Getpid() != 1 {
		return nil
	}
	all, _ := process.All() // a container with no /proc is not measured
	for _, member := range all {
		if member.Pid != 1 {
			pids = append(pids, member.Pid)
		}
	}
	return pids
}

func signalAll(sent syscall.Signal) (count int) {
	if count = len(others()); os.Getpid() == 1 {
		_ = unix.Kill(-1, sent) // there may be none
	}
	return count
}

func (k *keeper) report(report Report) {
	k.writing.Lock()
	defer k.writing.Unlock()
	_ = k.startd.Encode(report) // a startd that has gone ends the container
}

// attend runs one process for as long as the one that stands for it lasts.
func (k *keeper) attend(conn *net.UnixConn) {
	defer conn.Close()
	var wanted order
	streams, signals, err := receive(conn, &wanted, 3)
	var child *process.Child
	if err == nil {
		child, err = k.start(wanted, streams)
	}
	if err != nil && wanted.Role == Job {
		k.report(Report{Failure: fmt.Sprintf("%.2000s", err), Errno: osfile.Errno(err)})
	} else if err != nil && len(streams) == 3 {
		fmt.Fprintln(streams[2], err)
	}
	for _, stream := range streams {
		stream.Close()
	}
	exit := process.Exit{Code: 127}
	if err == nil {
		go relay(signals, child, wanted.Role)
		exit = child.Wait()
	}
	if err == nil && wanted.Role == Job {
		k.conclude(exit)
	}
	_ = json.NewEncoder(conn).Encode(exit) // nobody may be waiting
}

func relay(signals *json.Decoder, child *process.Child, role string) {
	for sent := syscall.Signal(0); signals.Decode(&sent) == nil; {
		if child.Signal(sent); role != Job && sent == unix.SIGHUP {
			process.HangUp(child.Pid)
		}
	}
	child.Kill()
}

func (k *keeper) conclude(exit process.Exit) {
	if exit.PeakKB <= process.OwnPeakKB() { // which the kernel counts into a child's
		exit.PeakKB = min(exit.TouchedKB, exit.PeakKB)
	}
	if k.gauge != nil {
		k.report(Report{Usage: k.gauge.read()})
	}
	k.report(Report{Exit: &exit})
	close(k.reported)
}

func (k *keeper) start(wanted order, streams []*os.File) (child *process.Child, err error) {
	variables := merge([]string{"PATH=" + usualPath}, os.Environ(), k.Env, wanted.Env, []string{"PWD=" + k.Dir})
	program := process.Program{Dir: k.Dir, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2], Session: true, Terminal: wanted.Role == Terminal}
	if wanted.Role == Job {
		program.Argv = k.Entry.Command(wanted.Argv)
		program.Path, err = k.findProgram(program.Argv, variables["PATH"])
	} else {
		<-k.begun
		variables["_CONDOR_JOB_PIDS"] = strconv.Itoa(k.job.Pid)
		program.Path, err = findShell(variables[ShellsVariable])
		program.Argv = append([]string{filepath.Base(program.Path)}, wanted.Argv...)
	}
	if delete(variables, ShellsVariable); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		program.Env = append(program.Env, name+"="+variables[name])
	}
	k.starting.Lock()
	defer k.starting.Unlock()
	if wanted.Role == Job && k.job != nil {
		return nil, errors.New("the container has had its job")
	}
	if wanted.Role == Job {
		k.report(Report{Starting: true})
	}
	unix.Umask(wanted.Umask)
	_, err = process.Restrained(k.Cores, k.Nicer, func() (_ int, err error) {
		child, err = k.reaper.Start(program)
		return 0, err
	})
	if err != nil {
		return nil, explain(program.Path, err)
	}
	if wanted.Role == Job {
		k.job = child
		close(k.begun)
	}
	if k.gauge != nil { // at the engine's limit the kernel should spare init, which then says what happened
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", child.Pid), []byte("500"), 0) // the process may have ended
	}
	if k.frozen {
		signalAll(unix.SIGSTOP)
	}
	return child, nil
}

func merge(lists ...[]string) map[string]string {
	variables := map[string]string{}
	for _, entry := range slices.Concat(lists...) {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return variables
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// findProgram looks for a bare name in the job's directory, and then on the container's PATH.
func (k *keeper) findProgram(argv []string, path string) (string, error) {
	if len(argv) == 0 || argv[0] == container.Runscript && !isProgram(argv[0]) {
		return "", fmt.Errorf("the job has no executable, and its image has no entry point: %w; name the program with executable", unix.ENOENT)
	}
	if filepath.IsAbs(argv[0]) {
		return argv[0], nil
	}
	if strings.Contains(argv[0], "/") {
		return filepath.Join(k.Dir, argv[0]), nil
	}
	for _, dir := range append([]string{k.Dir}, filepath.SplitList(path)...) {
		if candidate := filepath.Join(dir, argv[0]); filepath.IsAbs(candidate) && isProgram(candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("cannot execute %s in the container: %w (it is neither in the job's directory nor on the PATH %s)", argv[0], unix.ENOENT, path)
}

func findShell(shells string) (string, error) {
	for _, shell := range append(filepath.SplitList(shells), "/bin/sh") {
		if filepath.IsAbs(shell) && isProgram(shell) {
			return shell, nil
		}
	}
	return "", errors.New("the job's container image has no shell, not even /bin/sh")
}

func explain(path string, err error) error {
	hint := ""
	switch _, missing := os.Stat(path); {
	case missing != nil:
		hint = " (the image does not have it; to bring it from the access point, set transfer_executable = true)"
	case errors.Is(err, unix.ENOENT):
		hint = " (the image lacks the interpreter of its first line, or the loader that it was linked for; for a program of the image's, set transfer_executable = false)"
	case errors.Is(err, unix.ENOEXEC):
		hint = " (it is not a program for this machine; a script needs a first line such as #!/bin/sh)"
	}
	return fmt.Errorf("cannot execute %s in the container: %w%s", path, err, hint)
}
