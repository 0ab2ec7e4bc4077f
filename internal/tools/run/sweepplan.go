package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// plan reads the items, and checks all that can be known of a sweep before it is submitted.
func (f *sweepFlags) plan(call *cli.Call, assignments, words []string) (_ *sweep.Sweep, err error) {
	s := &f.sweep
	s.Find, s.NoShell = finder(s.Shell), runtime.GOOS == "windows"
	if s.Commands, err = f.commands(); err != nil {
		return nil, err
	}
	for _, word := range assignments {
		if !strings.Contains(word, "=") || strings.ContainsAny(word, "\r\n") {
			return nil, fmt.Errorf("%q is not KEY=VALUE; put the whole command after --", word)
		}
	}
	s.Commands = append(s.Commands, assignments...)
	for _, word := range words {
		if rest := strings.TrimLeft(word, ":"); strings.HasPrefix(word, ":::") && !sweep.IsMarker(word) && !slices.ContainsFunc(words, sweep.IsMarker) && rest != "" {
			fmt.Fprintf(call.Stderr, "warning: %s starts no list; put a space after the colons\n", why.Quote(word))
		}
	}
	if s.Command, s.Items, err = sweep.Split(words, func(name string) ([]string, error) { return f.readItems(call, name) }); err != nil {
		return nil, err
	}
	if err := checkCommand(call, s); err != nil {
		return nil, err
	}
	if s.Items.Lists() == 0 {
		err = f.takeStandardInput(call, s)
	}
	return s, err
}

func checkCommand(call *cli.Call, s *sweep.Sweep) error {
	switch {
	case len(s.Command) == 0 || s.Command[0] == "":
		return errors.New("give a command after --, as in `kuntur run -- wc -l {} ::: *.csv`; to run each item as one, give {}")
	case s.Shell && s.NoShell:
		return errors.New("--shell needs /bin/sh, which Windows lacks; put the commands in a .bat file, and run that")
	case slices.Contains(s.Command, "{%}"):
		return errors.New("there is no {%}, since jobs may run on several machines; {#} is the job's number, and its $_CONDOR_SLOT names its slot")
	case s.Shell:
		return nil
	}
	if at := slices.IndexFunc(s.Command, func(word string) bool { return slices.Contains([]string{"|", ">", ">>", "<", "2>", "&&"}, word) }); at >= 0 {
		fmt.Fprintf(call.Stderr, "warning: %s is passed to %s as it is; for a shell to read it, add --shell\n", s.Command[at], why.Printable(s.Command[0]))
	}
	if scriptHasItems(s.Command) {
		fmt.Fprintf(call.Stderr, "warning: %s will read each item as code; to keep items text, write `--shell -- SCRIPT` in place of `-- %[1]s -c SCRIPT`\n", filepath.Base(s.Command[0]))
	}
	if sweep.HasPlaceholder(s.Command[0]) && !strings.ContainsAny(s.Command[0], " |>") {
		return nil
	}
	_, err := s.Find(s.Command[0]) // before the wait for items
	return err
}

// scriptHasItems reports whether a command is like sh -c 'wc {}'.
func scriptHasItems(command []string) bool {
	if !slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, filepath.Base(command[0])) {
		return false
	}
	at := slices.IndexFunc(command, func(word string) bool { return word == "-c" || word == "-ec" || word == "-lc" })
	// An item that is the whole script is meant as code.
	return at > 0 && at+1 < len(command) && command[at+1] != "{}" && sweep.HasPlaceholder(strings.ReplaceAll(command[at+1], "{#}", ""))
}

// takeStandardInput reads the items from there if the command asks for some, or something is piped in.
func (f *sweepFlags) takeStandardInput(call *cli.Call, s *sweep.Sweep) error {
	wanted := f.nul || slices.ContainsFunc(slices.Concat(s.Command, s.Inputs, s.Outputs, []string{s.Stdout, s.Stderr}), sweep.HasPlaceholder)
	mode := fs.ModeNamedPipe
	if file, ok := call.Stdin.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			mode = info.Mode()
		}
	}
	switch {
	case wanted && mode&fs.ModeDevice != 0:
		return errors.New("the command has a placeholder, but no items; list them after :::, or pipe them in")
	case !wanted && mode&(fs.ModeDevice|fs.ModeSocket) != 0:
		return nil
	}
	items, err := f.readItems(call, "-")
	if err != nil || items == nil && !wanted { // scripts often have an empty pipe there, so run it once, as xargs does
		return err
	}
	return s.Items.Add(items, false)
}

func (f *sweepFlags) readItems(call *cli.Call, name string) (items []string, err error) {
	from := call.Stdin
	if name == "-" {
		name = "standard input"
		defer time.AfterFunc(stalledAfter, func() {
			fmt.Fprintln(call.Stderr, "Waiting for the end of the items on standard input. To run the command once, with none, add </dev/null.")
		}).Stop()
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the items in %s: %w", name, osfile.Cause(name, err))
		}
		defer file.Close()
		from = file
	}
	if items, err = sweep.Read(from, f.nul); err != nil {
		return nil, fmt.Errorf("cannot read the items in %s: %w", name, err)
	}
	return items, nil
}

// finder returns a function that looks for programs as a shell does, once for each.
func finder(shell bool) func(name string) (string, error) {
	found := map[string]string{}
	return func(name string) (string, error) {
		if path, ok := found[name]; ok {
			return path, nil
		}
		path, err := exec.LookPath(name)
		_, missing := os.Stat(name)
		switch bare := filepath.Base(name) == name; {
		case err == nil || errors.Is(err, exec.ErrDot):
			if filepath.Base(path) == path {
				path = "." + string(filepath.Separator) + path
			}
			found[name] = path
			return path, nil
		case missing != nil && !shell && strings.ContainsAny(name, " \t|<>;"):
			return "", fmt.Errorf("there is no program named %s; leave out the quotes around the whole command, or add --shell for a shell to read it", why.Quote(name))
		case missing == nil && bare:
			return "", fmt.Errorf("%s is not on PATH; for the file here, write %s", why.Quote(name), why.Quote("./"+name))
		case bare:
			return "", fmt.Errorf("%s is not on PATH", why.Quote(name))
		case missing != nil:
			return "", fmt.Errorf("cannot run %s: %w", why.Quote(name), osfile.Cause(name, missing))
		}
		return "", fmt.Errorf("%s is not an executable file; if it is a program, run `chmod +x %[1]s`", why.Quote(name))
	}
}

// checkFiles refuses inputs that are missing and results that would replace each other. It returns the directories for results.
func checkFiles(s *sweep.Sweep) (dirs map[string]bool, _ error) {
	dirs = map[string]bool{}
	jobAt, seen, writers := s.Jobs(), map[string]bool{}, map[string]int{}
	var schemes []string // that were typed, and do not come from an item
	for _, name := range slices.Concat(s.Outputs, []string{s.Stdout, s.Stderr}) {
		schemes = append(schemes, job.URL(name).Scheme())
	}
	for n := range s.Items.Len() {
		j := jobAt(n)
		for _, name := range j.Inputs {
			if seen[name] || job.IsURL(name) {
				continue
			}
			if _, err := os.Stat(name); err != nil {
				return nil, fmt.Errorf("--input %s: %w", why.Quote(name), osfile.Cause(name, err))
			}
			seen[name] = true
		}
		for _, name := range append(j.Outputs, j.Stdout, j.Stderr) {
			if job.IsURL(name) && !slices.Contains(schemes, job.URL(name).Scheme()) {
				return nil, fmt.Errorf("the job for %s would upload to %s, since its item is a URL; name the file with {/} or {#}", label(s, n), why.Quote(name))
			}
			if name == "" || name == os.DevNull || job.IsURL(name) {
				continue
			}
			if other, taken := writers[filepath.Clean(name)]; taken && other != n {
				return nil, fmt.Errorf("the jobs for %s and %s would both write %s; put a placeholder that tells them apart in its name, such as {#}",
					label(s, other), label(s, n), why.Quote(name))
			}
			writers[filepath.Clean(name)], dirs[filepath.Dir(filepath.Clean(name))] = n, true
		}
	}
	return dirs, nil
}

// label returns a job's items, as they would be typed.
func label(s *sweep.Sweep, n int) string {
	items := s.Items.At(n)
	for i, item := range items {
		items[i] = why.Quote(item)
	}
	return strings.Join(items, " ")
}
