// Package query is what the tools that call a pool have in common.
//
//	flags.go       rows for their tables of flags
//	connect.go     opening the pool
//	select.go      the words that select ads ([Selector]); absence.go, those that selected none
//	recipients.go  the words that select the machines for a command
//	ads.go         streams and files of ads, and the loop that prints them ([Print])
//	userlog.go     event logs, and the ads that they imply
package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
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

// PoolFlag returns the row for -pool, with the given abbreviation.
func PoolFlag(name string, target *pool.Target) cli.Flag {
	return cli.Flag{Name: name, Args: "HOST[:PORT]", Help: "use the pool whose manager is there", Set: cli.Text(&target.Pool)}
}

// NameFlag returns the row for -name.
func NameFlag(target *pool.Target) cli.Flag {
	return cli.Flag{Name: "n|ame", Args: "SCHEDD", Help: "use the schedd with that name", Set: cli.Text(&target.Schedd)}
}

// DaemonFlags returns rows such as -schedd, which set the argv[0] of the daemon to ask. Each name is a role of DAEMON_LIST.
func DaemonFlags(daemon *string, names ...string) (flags []cli.Flag) {
	for _, name := range names {
		role := strings.Replace(name, "|", "", 1)
		flags = append(flags, cli.Flag{Name: name, Help: "ask the running " + role, Set: func(cli.Use) error {
			*daemon = layout.DaemonFor(role)
			return nil
		}})
	}
	return flags
}
