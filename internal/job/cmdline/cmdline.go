// Package cmdline decides how Windows starts a file with arguments. There a process gets one line of text, which it
// splits as it likes, and only a binary can be started: a script needs its interpreter named. Start at [For].
//
//	quote.go         the line of an ordinary program
//	batch.go         that of cmd.exe
//	association.go   that of a script type in the registry
//	environment.go   the variables that no program can do without
//
// Only machine_windows.go asks the system anything, so the rest is tested on any.
package cmdline

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// A Request is a file to run.
type Request struct {
	Path string
	Args []string
	// OldArgs is the text of a job's Args, whose words end Args. It reaches a program as it stands.
	OldArgs string
	Env     []string
	Rules   Rules
}

// A Command is what CreateProcess is given.
type Command struct {
	Path, Line string
	Env        []string
}

// A Machine is what [For] needs to know of Windows.
type Machine interface {
	// Head returns the first few bytes of a file.
	Head(path string) (string, error)
	// Association returns the command that a verb has for an extension, such as ".py", or "".
	Association(extension, verb string) string
}

// Rules are a site's settings for scripts. The zero value is the default.
type Rules struct {
	NoScripts bool
	Verbs     map[string]string // by extension, such as ".js"
}

// ErrTooLong says that a command line is over a limit of Windows.
var ErrTooLong = errors.New("the arguments are too long")

// longestLine is CreateProcess's limit, without the final NUL.
const longestLine = 32766

// For returns the command that runs a file, or why there is none.
func For(r Request, m Machine) (Command, error) {
	if slices.ContainsFunc(r.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return Command{}, errors.New("an argument holds a NUL character")
	}
	path, head, err := find(strings.ReplaceAll(r.Path, "/", `\`), m)
	if err != nil {
		return Command{}, err
	}
	args := argumentsOf(r)
	var command Command
	switch extension := extensionOf(path); {
	case isBatch(path):
		command, err = batch(path, args, r.Env)
	case strings.HasPrefix(head, "MZ"):
		command = direct(path, args, r.Env)
	case strings.HasPrefix(head, "\x7fELF"):
		err = errors.New(`it is a Linux program, and this machine runs Windows; require OpSys == "LINUX", or submit a Windows build`)
	case extension == "" || extension == ".exe" || extension == ".com":
		err = notRunnable(head, "it is not a Windows program")
	case r.Rules.NoScripts:
		err = errors.New("ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES is false on this machine, so only programs and batch files run")
	case extension == ".ps1" && r.Rules.Verbs[extension] == "":
		command, err = powerShell(path, args, r.Env, m)
	default:
		command, err = associated(path, head, args, r, m)
	}
	if err == nil {
		err = checkLength(command.Line, longestLine, "Windows")
	}
	return command, err
}

// find tries the usual endings on a name that has none, as Windows does.
func find(path string, m Machine) (found, head string, _ error) {
	// Windows ignores these at the end of a name, so "x.bat ." is a batch file.
	if trimmed := strings.TrimRight(path, ". "); extensionOf(trimmed) != "" {
		path = trimmed
	}
	head, err := m.Head(path)
	if errors.Is(err, fs.ErrNotExist) && extensionOf(path) == "" {
		for _, ending := range []string{".exe", ".bat", ".cmd"} {
			if head, err := m.Head(path + ending); err == nil {
				return path + ending, head, nil
			}
		}
	}
	return path, head, err
}

func extensionOf(path string) string {
	if at := strings.LastIndexAny(path, `.\/`); at >= 0 && path[at] == '.' {
		return strings.ToLower(path[at:])
	}
	return ""
}

func notRunnable(head, cause string) error {
	if strings.HasPrefix(head, "#!") {
		return fmt.Errorf(`%s, and Windows does not read #! lines; require OpSys == "LINUX", or make its interpreter the executable`, cause)
	}
	return fmt.Errorf("%s; use a program, a .bat, .cmd or .ps1 file, or make its interpreter the executable", cause)
}

func checkLength(line string, most int, whose string) error {
	if length := len(utf16.Encode([]rune(line))); length > most {
		return fmt.Errorf("%w: the command line has %d characters, and %s takes %d; pass them in a file", ErrTooLong, length, whose, most)
	}
	return nil
}

// arguments are words that need quoting, and then text that has its own.
type arguments struct {
	words []string
	text  string
}

func argumentsOf(r Request) arguments {
	old := words.SplitArgs(r.OldArgs)
	if before := len(r.Args) - len(old); before >= 0 && slices.Equal(r.Args[before:], old) {
		return arguments{r.Args[:before], strings.Trim(r.OldArgs, " \t\r\n")}
	}
	return arguments{words: r.Args}
}

// String has a blank before each argument.
func (a arguments) String() string {
	var line strings.Builder
	for _, word := range a.words {
		line.WriteString(" " + quote(word))
	}
	if a.text != "" {
		line.WriteString(" " + a.text)
	}
	return line.String()
}

func direct(program string, args arguments, env []string) Command {
	return Command{Path: program, Line: `"` + program + `"` + args.String(), Env: env}
}

// powerShell prefers the one that comes with Windows, so that a script meets the same one on each machine.
func powerShell(script string, args arguments, env []string, m Machine) (Command, error) {
	program, found := system32(env)+`\WindowsPowerShell\v1.0\powershell.exe`, true
	if _, err := m.Head(program); err != nil {
		program, found = search("pwsh.exe", env, m)
	}
	if !found {
		return Command{}, errors.New("this machine has neither powershell.exe nor pwsh.exe")
	}
	args.words = slices.Concat([]string{"-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", script}, args.words)
	return direct(program, args, env), nil
}

// search looks for a program in the system's directories and on PATH, but never in the job's own.
func search(name string, env []string, m Machine) (path string, found bool) {
	for _, dir := range append([]string{system32(env), systemRoot(env)}, strings.Split(value(env, "PATH"), ";")...) {
		if dir = strings.Trim(dir, `"`); isAbsolute(dir) {
			if path, _, err := find(strings.TrimSuffix(dir, `\`)+`\`+name, m); err == nil {
				return path, true
			}
		}
	}
	return "", false
}

func isAbsolute(path string) bool {
	return strings.HasPrefix(path, `\\`) || len(path) > 2 && path[1] == ':' && path[2] == '\\'
}
