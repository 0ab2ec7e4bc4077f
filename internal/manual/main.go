// Manual writes the pages of docs/reference. Run it from the root of the checkout, after changing a table or a command's help.
// Its tests check those pages, and the links and the names in all the others.
//
//	table.go     reading a table from its source, with the comments that divide it
//	page.go      Markdown
//	tables.go    the pages made from tables
//	meanings/    a line on each row of the tables that have no words of their own
//	commands.go  the pages made from the binary's help
//	metrics.go   the page made from the metrics
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

const (
	referenceDir = "docs/reference"
	regenerate   = "go run ./internal/manual"
)

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write() error {
	bin, err := os.MkdirTemp("", "kuntur-manual")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if err := rig.Install(bin, ""); err != nil {
		return err
	}
	commands, err := readCommands(".", bin)
	if err != nil {
		return err
	}
	pages, err := reference(".", commands)
	if err != nil {
		return err
	}
	for name, p := range pages {
		if err := os.WriteFile(filepath.Join(referenceDir, name), []byte(p.String()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// reference returns the pages by their files' names.
func reference(checkout string, commands []command) (map[string]*page, error) {
	pages := map[string]*page{"commands.md": ownCommands(commands), "condor-tools.md": condorTools(commands), "metrics.md": metricsPage()}
	for _, t := range tables {
		p, err := t.page(checkout)
		if err != nil {
			return nil, err
		}
		pages[t.name+".md"] = p
	}
	return pages, nil
}
