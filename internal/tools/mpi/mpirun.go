package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

const mpirunUsage = `Start an Open MPI or MPICH program across the nodes of a parallel job. Every node runs this same command.

usage: kuntur mpirun [FLAG]... [MPIRUN_OPTION... --] PROGRAM [ARGUMENT]...

  -n, -np N       start N ranks; the default is one for each core of each node
  --per-node N    start N ranks on each node, for a program that has threads
  --mpirun PATH   use this mpirun, and not the one on PATH that suits the program
`

// usualPath stands in for the PATH that a job does not have unless it asks.
const usualPath = "/usr/local/bin:/usr/bin:/bin"

// An order is what the launcher is asked to do.
type order struct {
	ranks, perNode int
	mpirun         string
	options        []string // for that
	command        []string
}

func parse(args []string) (o order, _ error) {
	for ; len(args) > 0; args = args[2:] {
		flag := args[0]
		number := map[string]*int{"-n": &o.ranks, "-np": &o.ranks, "--per-node": &o.perNode}[flag]
		if number == nil && flag != "--mpirun" {
			break
		}
		if len(args) == 1 {
			return o, fmt.Errorf("%s needs a value", flag)
		}
		if number == nil {
			o.mpirun = args[1]
		} else if *number, _ = strconv.Atoi(args[1]); *number < 1 {
			return o, fmt.Errorf("%s needs a number from 1 up, and %q is none", flag, args[1])
		}
	}
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		end := slices.Index(args, "--")
		if end < 0 {
			return o, fmt.Errorf("%s is no flag of this launcher's; if it is for mpirun, put -- before the program", args[0])
		}
		o.options, args = args[:end], args[end+1:]
	}
	if o.command = args; len(args) == 0 {
		return o, errors.New("name the program to run; --help says more")
	}
	return o, nil
}

// Run is the launcher. On node 0 it runs the MPI's own mpirun, and the other nodes wait for what that sends them.
func Run(ctx context.Context, call *cli.Call) error {
	if len(call.Args) == 1 && slices.Contains([]string{"-h", "-help", "--help"}, call.Args[0]) {
		_, err := fmt.Fprint(call.Stdout, mpirunUsage)
		return err
	}
	o, err := parse(call.Args)
	if err != nil {
		return err
	}
	switch os.Getenv("_CONDOR_PROCNO") {
	case "":
		return errors.New("this works only inside a job of the parallel universe")
	case "0":
		return o.lead(ctx, call)
	}
	return awaitFirstNode(ctx)
}

func (o order) lead(ctx context.Context, call *cli.Call) error {
	if err := os.Setenv("PATH", cmp.Or(os.Getenv("PATH"), usualPath)); err != nil {
		return err
	}
	// As with `executable`, a bare name is first of all a file of the job's.
	if info, err := os.Stat(o.command[0]); err == nil && !info.IsDir() && filepath.Base(o.command[0]) == o.command[0] {
		o.command[0] = "./" + o.command[0]
	}
	mpirun, family, err := findMpirun(ctx, o.mpirun, o.command[0])
	if err != nil {
		return err
	}
	nodes := strings.Split(os.Getenv("KUNTUR_NODE_CPUS"), ",")
	hosts, places := family.hostFile(nodes, o.perNode)
	file, err := os.CreateTemp(os.Getenv("_CONDOR_SCRATCH_DIR"), ".hosts")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(hosts)
	if err := cmp.Or(err, file.Close()); err != nil {
		return fmt.Errorf("write the list of hosts: %w", err)
	}
	args, variables := family.arguments(file.Name(), os.Getenv("KUNTUR_RSH"), o.options)
	enter := family.entry(places == len(nodes))
	command := exec.Command(mpirun, slices.Concat(args, o.options, []string{"-wdir", "/", "-n", strconv.Itoa(cmp.Or(o.ranks, places))}, enter, o.command)...)
	command.Env = slices.Concat(variables, os.Environ()) // the job's own beat them
	command.Stdin, command.Stdout, command.Stderr = call.Stdin, call.Stdout, call.Stderr
	return passThrough(command)
}

// passThrough runs a command with the signals that this process gets, and ends as it does.
func passThrough(command *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = command.Process.Signal(received) // it may have ended
		}
	}()
	err := command.Wait()
	failed, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return cli.Exit(bySignal + int(status.Signal()))
	}
	return cli.Exit(failed.ExitCode())
}
