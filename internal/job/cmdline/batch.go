package cmdline

import (
	"errors"
	"slices"
	"strings"
)

const (
	longestBatchLine = 8191
	// operators mean something to cmd.exe outside quotes.
	operators = "&|<>^()"
	// percentVariable holds a percent sign. No escape hides one on cmd.exe's own command line, but what a
	// variable stands for is not searched again.
	percentVariable = "KUNTUR_PC"
)

func isBatch(path string) bool { return extensionOf(path) == ".bat" || extensionOf(path) == ".cmd" }

// batch quotes an argument and does not escape it, so that it is still text where the script writes %1.
func batch(script string, args arguments, env []string) (Command, error) {
	if !inert(args.text) {
		args = arguments{words: slices.Concat(args.words, split(args.text))}
	}
	parts := []string{`"` + script + `"`}
	for _, word := range args.words {
		if word == "" || strings.ContainsFunc(word, needsBatchQuotes) {
			word = enclose(word, `""`)
		}
		parts = append(parts, word)
	}
	if args.text != "" {
		parts = append(parts, args.text)
	}
	line := strings.Join(parts, " ")
	if strings.ContainsAny(line, "\r\n\x1a") {
		return Command{}, errors.New("an argument holds a line end or a Ctrl-Z, which cmd.exe cannot pass to a batch file; pass it in a file or a variable")
	}
	if strings.Contains(line, "%") {
		line, env = strings.ReplaceAll(line, "%", "%"+percentVariable+"%"), settle(slices.Concat(env, []string{percentVariable + "=%"}))
	}
	command := Shell(line, env)
	return command, checkLength(command.Line, longestBatchLine, "cmd.exe")
}

// needsBatchQuotes is also true of what separates a batch file's arguments, which in some code pages includes U+00A0.
func needsBatchQuotes(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(operators+`"%!,;=`, r)
}

// inert reports whether cmd.exe would take all of a text for arguments.
func inert(text string) bool {
	parts := strings.Split(text, `"`)
	for i := 0; i < len(parts); i += 2 {
		if strings.ContainsAny(parts[i], operators) {
			return false
		}
	}
	return len(parts)%2 == 1
}

// Shell returns the command that has cmd.exe obey a line or, if that is empty, its standard input.
// The switches undo whatever the registry says of AutoRun commands, extensions and exclamation marks.
func Shell(line string, env []string) Command {
	program := system32(env) + `\cmd.exe`
	command := Command{Path: program, Line: `"` + program + `" /d /e:on /v:off`, Env: env}
	if line != "" {
		command.Line += ` /s /c "` + line + `"`
	}
	return command
}
