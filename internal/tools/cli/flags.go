package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Flag is one row of a command's table, which drives parsing, help and suggestions.
type Flag struct {
	// Name is the flag without its dash. A "|" marks the shortest abbreviation:
	// "con|straint" accepts -con, -cons and so on. The first row that fits wins.
	Name string
	// Alias is another spelling, in the same form.
	Alias string
	// Args names the words that must follow, separated by spaces. A last one that ends in "..."
	// takes all the words up to the next flag.
	Args string
	// Options, if set, names what may follow a colon, as in -af:jr.
	Options string
	Help    string
	// Set applies the flag. A row without it is a flag of HTCondor's that is refused by name.
	Set func(Use) error
}

// A Use is one appearance of a flag on the command line.
type Use struct {
	Args    []string
	Options string // what followed the colon
}

// On returns a Set function that turns *target on.
func On(target *bool) func(Use) error {
	return func(Use) error { *target = true; return nil }
}

// Text returns a Set function that stores the flag's one argument.
func Text(target *string) func(Use) error {
	return func(use Use) error { *target = use.Args[0]; return nil }
}

// A Syntax describes a whole command line.
type Syntax struct {
	Summary  string // one sentence
	Operands string // as the usage line shows them
	Flags    []Flag
	AnyCase  bool // the flags, whose names are then in lower case, may be written in any
	// Operand takes each word that is not a flag, in order. Without it there may be none.
	Operand func(word string) error
}

// Parse applies the call's arguments from left to right. Flags take one dash or two.
// For -help it prints the usage and returns Exit(0).
func (s Syntax) Parse(call *Call) error {
	if call.describe != nil {
		call.describe(s)
		return Exit(0)
	}
	for words := call.Args; len(words) > 0; {
		word := words[0]
		words = words[1:]
		var err error
		switch {
		case isFlag(word):
			words, err = s.apply(call, word, words)
		case s.Operand == nil:
			err = fmt.Errorf("unexpected argument %q; see %s -help", word, call.Name)
		default:
			err = s.Operand(word)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// apply handles one flag and returns the words that it left.
func (s Syntax) apply(call *Call, word string, rest []string) ([]string, error) {
	name, options, hasOptions := strings.Cut(strings.TrimPrefix(word[1:], "-"), ":")
	if s.AnyCase {
		name = strings.ToLower(name)
	}
	row := s.row(name)
	if row < 0 && abbreviates(name, "h|elp") {
		s.Usage(call.Stdout, call.Name)
		return nil, Exit(0)
	}
	if row < 0 {
		return nil, s.unknown(call, name)
	}
	flag := s.Flags[row]
	if flag.Set == nil {
		return nil, fmt.Errorf("-%s is not supported yet", flag.spelling())
	}
	if hasOptions && flag.Options == "" {
		return nil, fmt.Errorf("-%s takes nothing after a colon", flag.spelling())
	}
	count, ok := flag.takes(rest)
	if !ok {
		return nil, fmt.Errorf("-%s needs %s", flag.spelling(), flag.Args)
	}
	if err := flag.Set(Use{Args: rest[:count:count], Options: options}); err != nil {
		return nil, fmt.Errorf("-%s: %w", flag.spelling(), err)
	}
	return rest[count:], nil
}

// row returns the index of the flag that a name abbreviates, or -1.
func (s Syntax) row(name string) int {
	if s.AnyCase {
		name = strings.ToLower(name)
	}
	return slices.IndexFunc(s.Flags, func(f Flag) bool { return abbreviates(name, f.Name) || abbreviates(name, f.Alias) })
}

// takes returns how many of the words belong to the flag, and whether there are enough.
func (f Flag) takes(words []string) (count int, ok bool) {
	needed := len(strings.Fields(f.Args))
	if !strings.HasSuffix(f.Args, "...") {
		return needed, needed <= len(words)
	}
	if count = slices.IndexFunc(words, isFlag); count < 0 {
		count = len(words)
	}
	return count, count >= needed
}

func (f Flag) spelling() string { return strings.Replace(f.Name, "|", "", 1) }

func abbreviates(word, pattern string) bool {
	shortest, tail, _ := strings.Cut(pattern, "|")
	return pattern != "" && strings.HasPrefix(word, shortest) && strings.HasPrefix(tail, word[len(shortest):])
}

func (s Syntax) unknown(call *Call, name string) error {
	spellings := make([]string, len(s.Flags))
	for i, flag := range s.Flags {
		spellings[i] = flag.spelling()
	}
	if nearest, ok := source.Nearest(name, slices.Values(spellings)); ok {
		return fmt.Errorf("unknown flag -%s; did you mean -%s?", name, nearest)
	}
	return fmt.Errorf("unknown flag -%s; see %s -help", name, call.Name)
}

// Usage prints the help of the command with the given name.
func (s Syntax) Usage(w io.Writer, name string) {
	fmt.Fprintf(w, "Usage: %s\n%s\n\n", strings.TrimSpace(name+" [flags] "+s.Operands), s.Summary)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, flag := range s.Flags {
		if flag.Set == nil {
			continue
		}
		form := "-" + flag.spelling()
		if flag.Alias != "" {
			form += ", -" + Flag{Name: flag.Alias}.spelling()
		}
		if flag.Options != "" {
			form += "[:" + flag.Options + "]"
		}
		fmt.Fprintf(table, "  %s\t%s\n", strings.TrimSpace(form+" "+flag.Args), flag.Help)
	}
	fmt.Fprintf(table, "  -help\tprint this text\n")
	_ = table.Flush() // there is nowhere left to report a closed standard output
}
