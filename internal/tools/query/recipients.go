package query

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Machines is the part of a command line that says which machines a command goes to.
type Machines struct {
	pool.Recipients
	Target pool.Target
}

// Flags returns the rows for -name, -addr, -all, -constraint and -pool.
func (m *Machines) Flags() []cli.Flag {
	add := func(use cli.Use) error { return m.Add(use.Args[0]) }
	return []cli.Flag{
		{Name: "n|ame", Args: "MACHINE", Help: "send it to this machine, as a bare name does", Set: add},
		{Name: "ad|dress", Args: "<ADDRESS>", Help: "send it to the machine with this MyAddress", Set: add},
		{Name: "al|l", Help: "send it to every machine of the pool", Set: cli.On(&m.All)},
		{Name: "con|straint", Args: "EXPR", Help: "send it to the machines whose ads meet this", Set: Narrow(&m.Constraint)},
		PoolFlag("p|ool", &m.Target),
	}
}

// Add takes an operand: the name of a machine, a daemon or a slot, or an address.
func (m *Machines) Add(name string) error {
	if strings.TrimSpace(name) == "" {
		return fmt.Errorf("%q is not a machine's name", name)
	}
	m.Names = append(m.Names, name)
	return nil
}

// Report prints each answer's notes and failure on standard error, and calls done for each that has no failure.
// It fails if any has one.
func (m *Machines) Report(call *cli.Call, answers []*wire.Answer, done func(*wire.Answer)) (failure error) {
	for _, answer := range answers {
		from := ""
		if !m.Local() && answer.Machine != "" {
			from = answer.Machine + ": "
		}
		for _, note := range answer.Notes {
			fmt.Fprintln(call.Stderr, from+note)
		}
		if answer.Failure == "" {
			done(answer)
			continue
		}
		fmt.Fprintf(call.Stderr, "%s: %s%s\n", call.Name, from, answer.Failure)
		failure = cli.Exit(1)
	}
	return failure
}
