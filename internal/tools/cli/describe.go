package cli

import (
	"context"
	"io"
	"slices"
	"strings"
)

// SyntaxOf returns the table of one of HTCondor's commands, which is asked for its help and so does nothing.
// It is empty for the few that read their words by themselves.
func SyntaxOf(ctx context.Context, command Command) (syntax Syntax) {
	call := &Call{Args: []string{"-help"}, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard}
	call.describe = func(s Syntax) { syntax = s }
	_ = command(ctx, call) // it is the Exit that follows the help
	return syntax
}

// Spellings returns the flags that work, each with its dash, a tab and its help, as a shell's completion takes them.
func (s Syntax) Spellings() (flags []string) {
	for _, flag := range s.Flags {
		for _, name := range []string{flag.Name, flag.Alias} {
			if flag.Set != nil && name != "" {
				flags = append(flags, "-"+Flag{Name: name}.spelling()+"\t"+flag.Help)
			}
		}
	}
	return append(flags, "-help\tprint the usage")
}

// Expects returns what follows some words, as the usage names it: a flag's argument, or else the operands.
func (s Syntax) Expects(words []string) string {
	for back, word := range slices.Backward(words) {
		if !isFlag(word) {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(word[1:], "-"), ":")
		row := s.row(name)
		if row < 0 {
			break
		}
		args, given := strings.Fields(s.Flags[row].Args), len(words)-back-1
		if given < len(args) {
			return args[given]
		} else if strings.HasSuffix(s.Flags[row].Args, "...") {
			return args[len(args)-1]
		}
		break
	}
	return s.Operands
}
