package submit

import (
	"errors"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
)

func (b *builder) executable() {
	s, kilobytes := b.get("shell"), int64(0)
	transferred := false
	switch {
	case s.given():
		s.text = "/bin/sh"
	case b.inContainer():
		s = b.get("executable")
		transferred = s.given() && b.boolean(b.get("transfer_executable"), !b.isInImage(s.text))
	default:
		if s = b.get("executable"); !s.given() {
			b.fail(s, "it is missing", "name the program to run, as in executable = run.sh")
			return
		}
		transferred = b.boolean(b.get("transfer_executable"), true) && !b.inUniverse(vmUniverse) && !b.inCloud()
	}
	switch {
	case transferred && job.IsURL(s.text):
	case transferred:
		s.text = resolve(b.host.Dir, s.text)
		for _, name := range b.nodeNames(s.text) {
			kilobytes = max(kilobytes, b.checkExecutable(s.withText(name)))
		}
	case b.inUniverse(vmUniverse):
		kilobytes = b.numberOf("JobVMMemory") * 1024
	case s.given() && !b.inCloud():
		kilobytes = b.measure(b.inJobDir(s.text)).kilobytes
	}
	if b.javaTransfers() {
		s.text, transferred = "java", false // the class travels with the inputs
	}
	b.set("Cmd", text(s.text))
	if !transferred {
		b.set("TransferExecutable", truth(false))
	}
	b.set("ExecutableSize", number(kilobytes))
	if size, ok := b.size(b.get("image_size"), kibibyte); ok {
		kilobytes = size
	}
	b.set("ImageSize", number(kilobytes))
}

func (b *builder) isInImage(executable string) bool {
	return strings.HasPrefix(executable, "/") && b.knobIsTrue("SUBMIT_CONTAINER_NEVER_XFER_ABSOLUTE_CMD", false)
}

// checkExecutable refuses a file that could never run, and returns its size in KiB.
func (b *builder) checkExecutable(s setting) int64 {
	if isDeferred(s.text) {
		return 0
	}
	file := b.measure(s.text)
	switch {
	case file.err != nil:
		b.fail(s, "cannot use "+s.text+": "+reason(file.err), unlessUnseen(s.text, "give its path from here, or set transfer_executable = false if only the workers have it"))
	case !file.regular:
		b.fail(s, s.text+" is not a regular file", "")
	case file.kilobytes == 0:
		b.fail(s, s.text+" is empty", "")
	default:
		b.noteKindOfProgram(s.text)
	}
	return file.kilobytes
}

func (b *builder) arguments() {
	if shell := b.get("shell"); shell.given() {
		b.set("Arguments", text(words.JoinArguments([]string{"-c", shell.text})))
		return
	}
	s := b.get("arguments")
	if s.given() {
		b.setWords(s, "Args", "Arguments")
		return
	}
	if b.inUniverse(javaUniverse) {
		b.fail(s, "a java job needs the name of its main class", "write it as the first argument")
	}
	if !b.has("Args") {
		b.setDefault("Arguments", text(""))
	}
}

// setWords stores arguments in the attribute for the syntax that they were written in.
func (b *builder) setWords(s setting, oldAttribute, newAttribute string) {
	if s.text[0] == '"' {
		inside, err := newSyntax(s.text)
		list, unbalanced := words.SplitArguments(inside)
		if err = errors.Join(err, unbalanced); err != nil {
			b.fail(s, err.Error(), quotingRemedy)
		}
		b.set(newAttribute, text(words.JoinArguments(list)))
		return
	}
	if strings.Count(s.text, `"`) != strings.Count(s.text, `\"`) {
		b.fail(s, "a double quote stands among old-style arguments", `write \" for the character, or group words as in "one 'two words'"`)
	}
	line := strings.ReplaceAll(s.text, `\"`, `"`)
	// On Windows the program splits the line, and may keep the blanks between quotes.
	if runtime.GOOS != "windows" && (strings.ContainsAny(line, "\t\r\n") || strings.Contains(line, "  ")) {
		line = strings.Join(words.SplitArgs(line), " ")
	}
	b.set(oldAttribute, text(line))
}

const quotingRemedy = `put double quotes around the whole value, group words with single quotes, and double a quote to keep it`

// newSyntax removes the double quotes that mark the new syntax of arguments and environments.
func newSyntax(quoted string) (string, error) {
	inside, closed := words.Enclosed(quoted)
	if !closed {
		return "", errors.New("the value starts with a double quote and does not end with one")
	}
	if words.Enclose(inside) != quoted {
		return "", errors.New("a lone double quote stands inside the value")
	}
	return inside, nil
}

func (b *builder) environment() {
	imported, own := b.imported(b.get("getenv")), b.entries(b.get("environment"))
	if len(imported)+len(own) == 0 {
		if !b.has("Env") {
			b.setDefault("Environment", text(""))
		}
		return
	}
	byName := make(map[string]string, len(imported)+len(own))
	for _, entry := range slices.Concat(imported, own) {
		name, _, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" { // so that PATH replaces the Path from getenv
			name = strings.ToUpper(name)
		}
		byName[name] = entry
	}
	entries := slices.Sorted(maps.Keys(byName))
	for i, name := range entries {
		entries[i] = byName[name]
	}
	b.set("Environment", text(words.JoinEnvironment(entries)))
}

func (b *builder) entries(s setting) []string {
	if !strings.HasPrefix(s.text, `"`) {
		old, separators := s.text, "semicolons"
		if runtime.GOOS == "windows" { // where a semicolon belongs in a list of paths
			old, separators = "|"+old, "vertical bars"
		}
		entries := words.SplitEnv(old)
		for _, entry := range entries {
			if err := words.CheckEntry(entry); err != nil {
				b.fail(s, err.Error(), "separate the variables with "+separators)
			}
		}
		return entries
	}
	inside, err := newSyntax(s.text)
	entries, malformed := words.SplitEnvironment(inside)
	if err = errors.Join(err, malformed); err != nil {
		b.fail(s, err.Error(), quotingRemedy)
	}
	return entries
}

// imported returns the submitter's variables that getenv asks for.
func (b *builder) imported(s setting) []string {
	return b.imports.get(s.text, func() (entries []string) {
		patterns := splitList(strings.ReplaceAll(strings.ToLower(unquote(s.text)), ";", ","))
		if all, isTruth := b.evaluate(s.text).AsBool(); all || isAmong(s.text, "yes *") {
			if patterns = []string{"*"}; !b.knobIsTrue("SUBMIT_ALLOW_GETENV", true) {
				b.fail(s, "SUBMIT_ALLOW_GETENV forbids copying the whole environment", "list the variables that the job needs")
			}
		} else if isTruth || !s.given() || isAmong(s.text, "no") {
			return nil
		}
		if b.host.sealed {
			b.fail(s, macro.ErrSealed.Error(), "")
		}
		for _, entry := range b.host.Environ {
			switch name, _, _ := strings.Cut(entry, "="); {
			case name == "" || name == entry || !isWanted(strings.ToLower(name), patterns):
			case !strings.Contains(entry, "\n"):
				entries = append(entries, entry)
			case !strings.HasPrefix(name, "BASH_FUNC_"):
				b.warn(s, name+" is left out, since its value has several lines", "")
			}
		}
		return entries
	})
}

// isWanted applies getenv's patterns. With none but exclusions, every other name is wanted.
func isWanted(name string, patterns []string) bool {
	listed, wanted := false, false
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		matches, _ := path.Match(pattern, name)
		if excludes && matches {
			return false
		}
		listed, wanted = listed || !excludes, wanted || matches
	}
	return wanted || !listed
}
