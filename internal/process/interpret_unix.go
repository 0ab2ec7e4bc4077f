//go:build unix

package process

import "github.com/kuntur-htc/kuntur/internal/job/cmdline"

// Interpret does nothing, since the kernel finds a script's interpreter.
func (*Program) Interpret(string, cmdline.Rules) error { return nil }
