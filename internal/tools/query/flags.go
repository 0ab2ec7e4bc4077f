// Package query is what the tools that look at jobs and slots have in common: the words that
// select ads ([Selector]), where ads come from (a pool or a [File]), and the loop that prints them ([Print]).
package query

import (
	"fmt"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// Count returns a Set function that stores a whole number no less than least.
func Count(target *int, least int) func(cli.Use) error {
	return func(use cli.Use) (err error) {
		if *target, err = strconv.Atoi(use.Args[0]); err != nil || *target < least {
			return fmt.Errorf("%q is not a whole number of %d or more", use.Args[0], least)
		}
		return nil
	}
}

// Harmless returns a flag that scripts pass and that has nothing to change here.
func Harmless(name, why string) cli.Flag {
	return cli.Flag{Name: name, Help: "no effect: " + why, Set: func(cli.Use) error { return nil }}
}

// DebugFlag returns -debug.
func DebugFlag() cli.Flag {
	flag := Harmless("d|ebug", "errors always give their cause")
	flag.Options = "LEVELS"
	return flag
}

// VersionFlag returns -version.
func VersionFlag(call *cli.Call) cli.Flag {
	return cli.Flag{Name: "v|ersion", Help: "print the version", Set: func(cli.Use) error {
		fmt.Fprintf(call.Stdout, "%s\n%s\n", version.Condor(), version.Platform())
		return cli.Exit(0)
	}}
}

// Refused returns rows for flags of HTCondor's that are refused by name.
func Refused(names ...string) []cli.Flag {
	flags := make([]cli.Flag, len(names))
	for i, name := range names {
		flags[i].Name = name
	}
	return flags
}
