package macro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

const (
	maxIncludeDepth = 64
	// maxIncludes bounds files that each include the next twice.
	maxIncludes = 100_000
	// maxSourceSize bounds a device or a command that never stops giving.
	maxSourceSize = 16 * MaxSize
	// keptComplaints is how much of the end of a command's standard error is kept, for the report of its failure.
	keptComplaints = 4096
)

// ErrSealed is the refusal of a table that is sealed.
var ErrSealed = errors.New("the server that reads this cannot reach your files, commands or environment; put the values in the description")

// An inclusion is what an include statement asks for.
type inclusion struct {
	target   string // a path or a command line
	command  bool
	optional bool
	lenient  bool // the output of a command that fails is used, with a warning
	cache    string
}

// Include takes in a file or, if the name ends in "|", the output of a command.
// A failure to do so is reported at pos, unless the file is optional and absent.
func (r *Reader) Include(name string, optional bool, pos source.Pos) {
	r.Report(pos, r.take(inclusion{target: name, optional: optional}, pos))
}

func (r *Reader) include(options, target string, pos source.Pos) (err error) {
	var in inclusion
	for options != "" {
		var word string
		switch word, options = cutWord(options); strings.ToLower(word) {
		case "ifexist", "ifexists":
			in.optional = true
		case "command", "output":
			in.command = true
		case "into":
			if in.cache, err = r.Table.Expand(options, pos); err != nil {
				return err
			}
			if options = ""; in.cache == "" || !in.command {
				return errors.New("into needs a command and a file: include command into FILE : COMMAND")
			}
		default:
			return source.Problem{Cause: fmt.Sprintf("include has no option %q", excerpt(word)), Remedy: "it has ifexist, command and into"}
		}
	}
	if in.target, err = r.Table.Expand(target, pos); err != nil {
		return err
	}
	in.lenient = in.cache == ""
	return r.take(in, pos)
}

func (r *Reader) take(in inclusion, pos source.Pos) error {
	if r.stopped {
		return nil
	} else if r.Table.Sealed {
		return fmt.Errorf("include: %w", ErrSealed)
	}
	target, piped := strings.CutSuffix(trim(in.target), "|")
	name, fetch := trim(target), r.readFile
	switch {
	case name == "" && in.optional:
		return nil
	case name == "":
		return errors.New("there is nothing to include")
	case in.cache != "":
		name, fetch = in.cache, func(string) (string, error) { return r.cachedOutput(target, in.cache) }
	case in.command || piped:
		name, fetch = name+" |", func(string) (string, error) { return r.CommandOutput(target) }
	}
	if err := r.mayEnter(name); err != nil {
		return err
	}
	text, err := fetch(name)
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case failed && in.lenient:
		r.Problems.Warn(pos, err.Error(), "")
	case in.optional && (failed && in.cache != "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound)):
		return nil
	case err != nil:
		return err
	}
	r.Read(name, text)
	return nil
}

// mayEnter enforces the limits. A file may include itself, if a condition ends the recursion.
func (r *Reader) mayEnter(name string) error {
	if r.includes++; r.includes > maxIncludes {
		r.Stop()
		return fmt.Errorf("there are more includes than the limit of %d", maxIncludes)
	}
	if len(r.open) <= maxIncludeDepth {
		return nil
	}
	r.Stop()
	for i, open := range slices.Backward(r.open) {
		if open == name {
			return fmt.Errorf("includes form a cycle, which passes the depth limit of %d: %s -> %s", maxIncludeDepth, strings.Join(r.open[i:], " -> "), name)
		}
	}
	return fmt.Errorf("includes are nested deeper than the limit of %d", maxIncludeDepth)
}

func (r *Reader) path(name string) string {
	return paths.Within(r.Dir, name)
}

func (r *Reader) readFile(name string) (text string, err error) {
	file, err := os.Open(r.path(name))
	if err == nil {
		defer file.Close()
		text, err = readText(file)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	return text, nil
}

func readText(from io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(source.NewReader(from), maxSourceSize+1))
	if len(text) > maxSourceSize {
		return "", fmt.Errorf("it gives more than the limit of %d MiB", maxSourceSize>>20)
	}
	return string(text), err
}

// CommandOutput runs a command line, without a shell, and returns its standard output, even if it fails.
// Blanks separate the words, and single or double quotes protect blanks.
func (r *Reader) CommandOutput(line string) (string, error) {
	if r.Table.Sealed {
		return "", fmt.Errorf("cannot run %s: %w", line, ErrSealed)
	}
	words := commandWords(line)
	if len(words) == 0 {
		return "", errors.New("the command is empty")
	}
	ctx, cancel := context.WithCancel(cmp.Or(r.Context, context.Background()))
	defer cancel()
	complaints := source.Tail{Most: keptComplaints}
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir, command.Env, command.Stderr = r.Dir, r.Environ, &complaints
	command.WaitDelay = time.Second // what it has started may keep its streams open
	cmdline.Adapt(command, r.scriptRules())
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", words[0], err)
	}
	defer context.AfterFunc(ctx, func() { output.Close() })()
	text, err := readText(output)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		cancel()
	}
	if err = cmp.Or(err, command.Wait()); err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return text, nil
	}
	if said := trim(string(complaints.Bytes())); said != "" {
		err = fmt.Errorf("%w (%s)", err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return text, fmt.Errorf("the command %s failed: %w", trim(line), err)
}

// scriptRules are those that have been read so far.
func (r *Reader) scriptRules() cmdline.Rules {
	return r.Table.ScriptRules(func(name string) string {
		value, _ := r.Table.Value(name, nil) // a broken one is reported where it is used
		return trim(value)
	})
}

func commandWords(line string) (words []string) {
	var word []byte
	var quote byte
	started := false
	for _, b := range []byte(line + " ") {
		switch {
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote, started = b, true
		case quote != 0 || strings.IndexByte(blanks, b) < 0:
			word, started = append(word, b), true
		case started:
			words, word, started = append(words, string(word)), word[:0], false
		}
	}
	if started { // a quote was left open
		words = append(words, trim(string(word)))
	}
	return words
}

// cachedOutput returns the cache file, first filling it from the command if it is absent.
func (r *Reader) cachedOutput(line, cache string) (string, error) {
	text, err := r.readFile(cache)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text, err = r.CommandOutput(line); err != nil {
		return "", err
	}
	// Another tool may be reading the configuration, and must not see half a file.
	partial := fmt.Sprintf("%s.%d~", r.path(cache), os.Getpid())
	defer os.Remove(partial)
	if err = os.WriteFile(partial, []byte(text), 0o644); err == nil {
		err = osfile.Rename(partial, r.path(cache))
	}
	if err != nil {
		return "", source.Problem{Cause: fmt.Sprintf("cannot keep the command's output in %s: %v", cache, errors.Unwrap(err))}
	}
	return text, nil
}
