package job

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// Arguments returns the arguments of the job's program.
func (a Attributes) Arguments() ([]string, error) { return a.Words("Arguments", "Args") }

// Words is [Attributes.Arguments] for any pair of attributes, the first of which has the quoting syntax.
func (a Attributes) Words(quoted, plain string) ([]string, error) {
	return a.split(quoted, words.SplitArguments, plain, words.SplitArgs)
}

// Environment returns the NAME=value entries that the job declares.
func (a Attributes) Environment() ([]string, error) {
	return a.split("Environment", words.SplitEnvironment, "Env", words.SplitEnv)
}

// split takes the attribute that has the quoting syntax or, if that is empty, the one that has the older.
func (a Attributes) split(quoted string, split func(string) ([]string, error), plain string, splitPlain func(string) []string) ([]string, error) {
	text := a.Text(quoted)
	if text == "" {
		return splitPlain(a.Text(plain)), nil
	}
	list, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("the job's %s cannot be read: %w", quoted, err)
	}
	return list, nil
}
