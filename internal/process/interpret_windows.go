package process

import (
	"os"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
)

// Interpret gives a program its command line and the variables that it needs, and a script its interpreter.
// It reads the file. For oldArgs, see [cmdline.Request].
func (p *Program) Interpret(oldArgs string, rules cmdline.Rules) error {
	request := cmdline.Request{Path: p.Path, Args: p.Argv[1:], OldArgs: oldArgs, Env: cmdline.Environment(p.Env, os.Environ()), Rules: rules}
	command, err := cmdline.For(request, cmdline.Here{})
	if err == nil {
		p.Path, p.CommandLine, p.Env = command.Path, command.Line, command.Env
	}
	return err
}
