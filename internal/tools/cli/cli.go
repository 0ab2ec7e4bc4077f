// Package cli is what the commands share: their streams, their way of failing,
// and a parser for HTCondor's abbreviated flags.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Call is one invocation of a command.
type Call struct {
	Name   string   // as the user knows it: "condor_q" or "kuntur q"
	Args   []string // what follows the name
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	JSON    bool      // set by [JSONFlag], after which Stdout discards what it is given
	forJSON io.Writer // the real standard output

	describe func(Syntax) // for [SyntaxOf]
}

// A Command does its work and returns an error for [Run] to report.
type Command func(context.Context, *Call) error

// Exit is an exit status. A command returns it when it has already said all there is to say.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Run calls the command, reports its error on standard error, and returns the exit status.
func Run(ctx context.Context, command Command, call *Call) int {
	err := command(ctx, call)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	_ = call.PrintError(err.Error()) // standard error gets it too
	if problems, ok := errors.AsType[source.Problems](err); ok {
		fmt.Fprintln(call.Stderr, problems) // each line starts with its place, as editors expect
	} else {
		fmt.Fprintf(call.Stderr, "%s: %v\n", call.Name, err)
	}
	return 1
}
