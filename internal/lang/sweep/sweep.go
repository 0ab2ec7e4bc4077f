// Package sweep turns a command with placeholders, and lists of items, into a submit file.
//
// Start at [Sweep.SubmitFile]. That text is both what is printed and what is submitted, so the two cannot differ.
// items.go reads and combines the lists, template.go fills in placeholders, shell.go makes a script safe for any
// item, and writer.go has all the quoting of the submit language.
package sweep

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

const shell = "/bin/sh"

// A Sweep is one job for each combination of items. Command, Inputs, Outputs, Stdout and Stderr take placeholders.
type Sweep struct {
	Command []string
	Shell   bool // the words of Command are a script
	Items   Items

	Inputs, Outputs []string
	Stdout, Stderr  string
	// StreamDir takes the streams that have no file, as N.out and N.err. Without it they are discarded.
	StreamDir string

	Name    string
	Retries int
	// Commands are further lines of the submit file, which beat the others.
	Commands []string

	// Find returns the path of a program as a shell would find it. One that is relative travels with the job.
	Find func(name string) (string, error)
	// NoShell is set where there is no /bin/sh to make the directories of outputs.
	NoShell bool
}

// Given returns the value that Commands give last to a submit command of any of some names, with its macros unexpanded.
func (s *Sweep) Given(names ...string) (value string, ok bool) {
	for _, line := range slices.Backward(s.Commands) {
		if name, value, _ := strings.Cut(line, "="); slices.Contains(names, strings.ToLower(strings.TrimSpace(name))) {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}

// A Job is one job of a sweep, with its placeholders filled in.
type Job struct {
	Argv            []string // with the program's name as it was given
	Inputs, Outputs []string
	Stdout, Stderr  string
}

// Jobs returns a function that makes each job, counting from 0.
func (s *Sweep) Jobs() func(n int) Job {
	argv := s.argv()
	command, inputs, outputs := s.templates(argv), s.templates(s.Inputs), s.templates(s.Outputs)
	streams := s.templates([]string{s.Stdout, s.Stderr})
	if s.Shell {
		command[2] = template{{text: argv[2]}} // the script is no template
	}
	return func(n int) Job {
		row := s.Items.row(n)
		return Job{
			Argv: row.words(command), Inputs: row.words(inputs), Outputs: row.words(outputs),
			Stdout: row.fill(streams[0]), Stderr: row.fill(streams[1]),
		}
	}
}

// argv returns the words of the command, in which the items have a place.
func (s *Sweep) argv() []string {
	lists, words := s.Items.Lists(), s.Command
	if lists > 0 && !slices.ContainsFunc(words, func(word string) bool { return parse(word, lists).varies() }) {
		words = append(slices.Clip(words), "{}")
	}
	if s.Shell {
		return scriptArgv(parse(strings.Join(words, " "), lists), lists)
	}
	return words
}

func (s *Sweep) templates(words []string) []template {
	templates := make([]template, len(words))
	for i, word := range words {
		templates[i] = parse(word, s.Items.Lists())
	}
	return templates
}

// Dirs returns the directories below the working one that a job's outputs are to be in.
func (j Job) Dirs() (dirs []string) {
	for _, output := range j.Outputs {
		if dir := path.Dir(path.Clean(filepath.ToSlash(output))); dir != "." && filepath.IsLocal(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Outside returns the first of the job's files that a sandbox cannot have under the same name, or "".
func (j Job) Outside() string {
	for _, name := range slices.Concat(j.Inputs, j.Outputs) {
		if !filepath.IsLocal(name) && !job.IsURL(name) {
			return name
		}
	}
	return ""
}

// launch is how a job is started.
type launch struct {
	Job
	travels bool // the executable does
}

func (s *Sweep) launch(j Job) (launch, error) {
	program, err := s.Find(j.Argv[0])
	if err != nil {
		return launch{}, err
	}
	j.Argv[0] = program
	dirs, travels := j.Dirs(), !filepath.IsAbs(program)
	if dirs == nil || s.NoShell {
		return launch{j, travels}, nil
	}
	// A sandbox starts without the directories that the job would find at home.
	j.Argv = slices.Concat(makingDirs(len(dirs)), dirs, j.Argv)
	if travels {
		j.Inputs = append(j.Inputs, program)
	}
	return launch{Job: j}, nil
}

// makingDirs returns a command that makes its first few arguments as directories, and runs the rest.
func makingDirs(count int) []string {
	parameters := make([]string, count)
	for i := range parameters {
		parameters[i] = nesting{}.reference(i + 1)
	}
	return []string{shell, "-c", fmt.Sprintf(`mkdir -p -- %s && shift %d && exec "$@"`, strings.Join(parameters, " "), count), "sh"}
}

// SubmitFile returns the sweep in the submit language. It also returns a file that keeps the jobs on machines which
// share this one's files, if there is one.
func (s *Sweep) SubmitFile() (text, outside string, err error) {
	launches, jobAt := make([]launch, s.Items.Len()), s.Jobs()
	for n := range launches {
		if launches[n], err = s.launch(jobAt(n)); err != nil {
			return "", "", err
		}
		outside = cmp.Or(outside, launches[n].Outside())
	}
	w := &writer{launches: launches}
	w.set("executable", w.column("program", func(l launch) string { return plainPath(l.Argv[0]) }))
	w.set("transfer_executable", w.column("travels", func(l launch) string { return strconv.FormatBool(l.travels) }))
	w.arguments()
	w.set("batch_name", s.name(w))
	if outside != "" {
		w.set("should_transfer_files", "NO")
	} else {
		w.files()
	}
	if s.Retries > 0 || s.Outputs != nil { // success_exit_code alone would bring retries
		w.set("max_retries", strconv.Itoa(s.Retries))
	}
	s.stream(w, "output", "out", s.Stdout, func(l launch) string { return l.Stdout })
	s.stream(w, "error", "err", s.Stderr, func(l launch) string { return l.Stderr })
	return w.finish(s.Commands), outside, nil
}

// name returns that of the batch. The default has the cluster in it, since jobs of one name count as one batch.
func (s *Sweep) name(w *writer) string {
	if s.Name != "" {
		return `"` + w.escape(unmatched(s.Name), "") + `"`
	}
	program, _, _ := strings.Cut(strings.TrimSpace(s.Command[0]), " ")
	return w.escape(unmatched(filepath.Base(program)), "") + "+$(Cluster)"
}

func (s *Sweep) stream(w *writer, command, suffix, given string, of func(launch) string) {
	if given != "" {
		w.set(command, w.column("std"+suffix, func(l launch) string { return plainPath(of(l)) }))
	} else if s.StreamDir != "" {
		w.set(command, w.escape(unmatched(s.StreamDir), "")+"/$(Process)."+suffix)
	}
}
