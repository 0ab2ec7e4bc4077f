package delegate

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// interpret decides what CreateProcess gets. A visitor's "sh -c COMMAND" goes to cmd.exe.
func interpret(request *wire.Launch, program *process.Program) error {
	if request.Session != nil && program.Path == "/bin/sh" {
		shell := cmdline.Shell(strings.Join(program.Argv[min(2, len(program.Argv)):], " "), cmdline.Environment(program.Env, os.Environ()))
		program.Path, program.CommandLine, program.Env = shell.Path, shell.Line, shell.Env
		return nil
	}
	return program.Interpret(request.OldArgs, cmdline.Rules{NoScripts: request.Scripts.GetForbidden(), Verbs: request.Scripts.GetVerbs()})
}

// A refusal is Kuntur's own, with the system's nearest error for a hold's subcode.
type refusal struct {
	error
	like syscall.Errno
}

func (r refusal) Unwrap() error { return r.like }

func explainExec(path string, err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, cmdline.ErrTooLong):
		err = refusal{err, syscall.E2BIG}
	case !fromSystem:
		err = refusal{err, syscall.ENOEXEC}
	case errno == windows.ERROR_BAD_EXE_FORMAT || errno == windows.ERROR_EXE_MACHINE_TYPE_MISMATCH:
		err = refusal{errors.New("it is damaged, or was built for another processor"), errno}
	case errno == windows.ERROR_ELEVATION_REQUIRED:
		err = refusal{errors.New("it asks for an administrator's rights, which no job has"), syscall.EACCES}
	default:
		err = osfile.Explain(path, err)
	}
	return fmt.Errorf("cannot execute %s: %w", path, err)
}

// assume confines a new delegate to a lent user id. A service's own rights serve for its own files, but start no job.
func assume(user account.Account, role string, program *process.Program) (err error) {
	switch {
	case user.Transient:
		program.Env = cmdline.Essentials(program.Env, false)
		program.Confinement, err = process.Confine(user.UID)
	case role == launchRole && process.IsService():
		err = errors.New("a service starts no program with its own rights")
	}
	return err
}
