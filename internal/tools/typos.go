package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// suggestFlag adds to the error for an unknown GNU-style flag the one that may have been meant, or where to find it.
func suggestFlag(command *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	typed := unknown.GetSpecifiedName()
	meant, near := source.Nearest(typed, slices.Values(names))
	if longer := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }); !near && len(longer) == 1 {
		meant, near = longer[0], true
	}
	if near && unknown.GetSpecifiedShortnames() == "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}
