//go:build unix

package delegate

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// interpret does nothing, since the kernel finds a script's interpreter.
func interpret(*wire.Launch, *process.Program) error { return nil }

// knock is not needed where there are signals.
func knock(*wire.Knock) error { return errors.ErrUnsupported }

// explainExec adds the cause that the system's error hides: it says "no such file" of a script that is there.
func explainExec(path string, err error) error {
	var hint string
	info, statErr := os.Stat(path)
	switch {
	case statErr != nil:
	case paths.IsWindowsScript(path) && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOEXEC)):
		hint = `it has the name of a script for Windows; submit it with requirements = OpSys == "WINDOWS"`
	case errors.Is(err, fs.ErrPermission) && info.Mode().IsRegular() && info.Mode()&0o111 == 0:
		hint = "it is not marked as executable; run chmod +x on it"
	case errors.Is(err, syscall.ENOEXEC):
		hint = "it is not a program for this machine; a script needs a first line such as #!/bin/sh"
	case errors.Is(err, syscall.E2BIG):
		hint = "the job's arguments and environment are too long for the system"
	case errors.Is(err, fs.ErrNotExist):
		hint = missingInterpreter(path)
	}
	if hint != "" {
		hint = " (" + hint + ")"
	}
	return fmt.Errorf("cannot execute %s: %w%s", path, err, hint)
}

func missingInterpreter(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	first, _ := bufio.NewReaderSize(file, 256).ReadSlice('\n')
	line, script := strings.CutPrefix(string(first), "#!")
	switch words := strings.Fields(line); {
	case !script || len(words) == 0:
		return "the loader that it was linked for is not on this machine"
	case len(words) == 1 && strings.HasSuffix(line, "\r\n"):
		return "it has Windows line ends; convert it with dos2unix"
	default:
		return fmt.Sprintf("its first line names the interpreter %s, which does not exist", words[0])
	}
}

// assume has a new delegate take on a user's ids, unless they are its daemon's.
func assume(user account.Account, _ string, program *process.Program) error {
	if user.UID != os.Getuid() {
		as, _ := json.Marshal(process.Credentials{UID: user.UID, GID: user.GID, Groups: user.Groups}) // numbers always can be
		program.Env = append(program.Env, switchedVariable+"="+string(as))
	}
	return nil
}
