package cmdline

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Here is this machine, as this process's user sees it.
type Here struct{}

// Head takes for a program what can be started but not read, such as an alias from the Microsoft Store.
func (Here) Head(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, windows.ERROR_CANT_ACCESS_FILE) {
		return "MZ", nil
	}
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return "", syscall.EISDIR
	}
	head, err := io.ReadAll(io.LimitReader(file, 4))
	return string(head), withoutPath(err)
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// Association follows an extension to its file type, as assoc and ftype do. What the user picked in Explorer, which is
// often an editor, does not count.
func (Here) Association(extension, verb string) string {
	for _, fileType := range []string{classValue(extension), extension} {
		if command := classValue(fileType + `\shell\` + verb + `\command`); fileType != "" && command != "" {
			return command
		}
	}
	return ""
}

func classValue(path string) string {
	key, err := registry.OpenKey(registry.CLASSES_ROOT, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	text, _, _ := key.GetStringValue("") // a key need have none
	return text
}

// Adapt lets a command that has not been started be a script. What is wrong comes from its Start.
func Adapt(command *exec.Cmd, rules Rules) {
	if command.Err != nil {
		return
	}
	path := command.Path
	if filepath.VolumeName(path) == "" && path != "" && !os.IsPathSeparator(path[0]) {
		path = filepath.Join(command.Dir, path)
	}
	path, err := filepath.Abs(path)
	var adapted Command
	if err == nil {
		adapted, err = For(Request{Path: path, Args: command.Args[1:], Env: Environment(command.Environ(), os.Environ()), Rules: rules}, Here{})
	}
	if err != nil {
		command.Err = &fs.PathError{Op: "run", Path: command.Path, Err: err}
		return
	}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.Path, command.SysProcAttr.CmdLine, command.Env = adapted.Path, adapted.Line, adapted.Env
	if _, err := windows.GetConsoleCP(); err != nil { // with no console to share, as in a daemon, it would open a window
		command.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	}
}
