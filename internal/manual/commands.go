package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// A command is one of the binary's, as its help describes it.
type command struct {
	name    string // after "kuntur", of one word or more
	link    string // HTCondor's name for it, if it has one
	heading string // of the group that it begins
	summary string
	help    string
}

var (
	listing = regexp.MustCompile(`(?m)^(?:Available )?Commands:\n(?:  .*\n)+`)
	entry   = regexp.MustCompile(`(?m)^  (\S+) +(.*)$`)
)

// readCommands asks the binary in a directory, and its links.
func readCommands(checkout, bin string) ([]command, error) {
	ask := func(program string, args ...string) (string, error) {
		help := exec.Command(filepath.Join(bin, program), args...)
		help.Env = rig.Environment(bin, bin)
		return rig.Output(help)
	}
	commands := []command{{}}
	for i := 0; i < len(commands); i++ { // each adds those below it
		help, err := ask("kuntur", append(strings.Fields(commands[i].name), "--help")...)
		if err != nil {
			return nil, err
		}
		commands[i].help = help
		for _, found := range entry.FindAllStringSubmatch(listing.FindString(help), -1) {
			commands = append(commands, command{name: strings.TrimSpace(commands[i].name + " " + found[1]), summary: found[2]})
		}
	}
	commands = commands[1:]
	slices.SortFunc(commands, func(a, b command) int { return strings.Compare(a.name, b.name) })
	tools, err := readTable(filepath.Join(checkout, "internal/tools/commands.go"), "condorTools")
	if err != nil {
		return nil, err
	}
	for _, tool := range tools {
		c := command{link: tool.fields["0"], name: tool.fields["1"], summary: tool.fields["2"], heading: tool.heading}
		if c.help, err = ask(c.link, "-help"); err != nil {
			return nil, err
		}
		commands = append(commands, c)
	}
	return commands, nil
}

func ownCommands(commands []command) *page {
	own := slices.DeleteFunc(slices.Clone(commands), func(c command) bool { return c.link != "" })
	p := newPage("Kuntur's own commands", "These take GNU-style flags. [HTCondor's commands](condor-tools.md) are subcommands of `kuntur` too.")
	p.table("Command", "Does")
	for _, c := range own {
		if !strings.Contains(c.name, " ") {
			p.row(fmt.Sprintf("[`kuntur %s`](#kuntur-%[1]s)", c.name), c.summary)
		}
	}
	for _, c := range own {
		p.heading("kuntur " + c.name)
		p.verbatim(c.help)
	}
	return p
}

func condorTools(commands []command) *page {
	tools := slices.DeleteFunc(slices.Clone(commands), func(c command) bool { return c.link == "" })
	p := newPage("HTCondor's commands", "Each is a subcommand of `kuntur`, and has HTCondor's name too once it is [linked](../install.md). A flag takes one dash or two, and may be\n"+
		"shortened as in HTCondor. A flag of HTCondor's that is not here is refused. [Kuntur's own commands](commands.md) have a page too.")
	for _, c := range tools {
		if c.heading != "" {
			p.table(c.heading, "Also", "Does")
		}
		p.row(fmt.Sprintf("[`%s`](#%[1]s)", c.link), code("kuntur "+c.name), c.summary)
	}
	for _, c := range tools {
		p.heading(c.link)
		p.verbatim(c.help)
	}
	return p
}
