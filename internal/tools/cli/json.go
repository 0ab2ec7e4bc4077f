package cli

import (
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// JSONFlag gives a command --json. With it, the call's standard output takes only what [Call.Print] writes, and the
// command's error if it fails. docs/json.md has the rules for names and times.
func JSONFlag(command *cobra.Command, call *Call) {
	command.Flags().VarPF(jsonSwitch{call}, "json", "", "print JSON, and nothing else, on standard output").NoOptDefVal = "true"
}

// WithJSON is [JSONFlag], and returns the command.
func WithJSON(call *Call, command *cobra.Command) *cobra.Command {
	JSONFlag(command, call)
	return command
}

type jsonSwitch struct{ *Call }

func (jsonSwitch) Type() string     { return "bool" }
func (s jsonSwitch) String() string { return strconv.FormatBool(s.JSON) }

func (s jsonSwitch) Set(text string) error {
	on, err := strconv.ParseBool(text)
	switch {
	case on && !s.JSON:
		s.forJSON, s.Stdout = s.Stdout, io.Discard
	case !on && s.JSON:
		s.Stdout = s.forJSON
	}
	s.JSON = on
	return err
}

// Print writes a value as one line of JSON. Without --json it does nothing.
func (c *Call) Print(value any) error {
	if !c.JSON {
		return nil
	}
	out := json.NewEncoder(c.forJSON)
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// PrintError is [Call.Print] for a failure. [Run] calls it for any error but an [Exit].
func (c *Call) PrintError(message string) error {
	return c.Print(Object{"error": Object{"message": message}})
}

// An Object is a JSON object for which a type would be too much.
type Object map[string]any

// Moment returns a time as JSON has it.
func Moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// List returns a slice that is printed as [] when it is empty.
func List[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
