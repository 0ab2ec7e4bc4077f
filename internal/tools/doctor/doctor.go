// Package doctor is "kuntur doctor": it gathers the facts for internal/doctor to judge, and prints the verdicts.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/doctor"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// Command returns "kuntur doctor".
func Command(call *cli.Call) *cobra.Command {
	var file string
	var strict bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and its pool, and say what to do about anything wrong",
		Long: "Check the configuration, the connections, the certificates, the clocks, the disks, the cgroups and the runtimes.\n" +
			"It changes nothing and starts nothing. The exit status is 1 if a check fails.",
		Example: "  kuntur doctor\n  kuntur doctor --config new.conf --strict",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			failed, sections := false, examine(command.Context(), file)
			for _, section := range sections {
				printSection(call.Stdout, section)
				failed = failed || section.Problems.Err() != nil || strict && len(section.Problems) > 0
			}
			if err := call.Print(cli.Object{"ok": !failed, "checks": checks(sections)}); err != nil || !failed {
				return err
			}
			return cli.Exit(1)
		},
	}
	command.Flags().StringVar(&file, "config", "", "check only the configuration that starts from this `FILE`")
	command.Flags().BoolVar(&strict, "strict", false, "fail for warnings too")
	return cli.WithJSON(call, command)
}

func examine(ctx context.Context, file string) []doctor.Section {
	settings := readSettings(file)
	cfg := settings.Config
	if cfg != nil {
		settings.Missing = missingFiles(cfg, settings.Asked)
	}
	if cfg == nil || file != "" {
		return []doctor.Section{doctor.Configuration(settings)}
	}
	disks := places(cfg)
	if len(disks) > 0 && disks[0].Hung { // the other checks would wait for the certificate in SPOOL
		return []doctor.Section{doctor.Configuration(settings), doctor.Disks(disks, nil)}
	}
	seen := visit(ctx, cfg)
	settings.Running = seen.running
	if len(seen.Slots) > 0 {
		settings.Slot = seen.Slots[0]
	}
	return slices.Concat([]doctor.Section{
		doctor.Configuration(settings), doctor.Connections(seen.Links), doctor.Certificates(time.Now(), credentials(cfg)),
		doctor.Clocks(seen.masters), doctor.Disks(disks, seen.Slots), doctor.Cgroups(seen.Slots, layout.Shared(cfg)), doctor.Runtimes(seen.Slots),
	}, doctor.Power(cfg, seen.sleep), doctor.Flocking(seen.flock, why.FlockFault))
}

// readSettings has every daemon's own code read the configuration, and notes what that asks for.
func readSettings(file string) doctor.Settings {
	var mu sync.Mutex
	settings, asked := doctor.Settings{}, map[string]bool{}
	cfg, err := config.Load(config.Options{
		Subsystem: "MASTER", Root: file,
		Assigned: func(d *macro.Definition) { settings.Assigned = append(settings.Assigned, d) },
		Asked: func(name string) {
			mu.Lock()
			defer mu.Unlock()
			asked[strings.ToUpper(name)] = true
		},
	})
	if problems, ok := errors.AsType[source.Problems](err); ok {
		settings.Refusals = problems
		return settings
	} else if err != nil {
		settings.Refusals.Add(source.Pos{}, err.Error(), "")
		return settings
	}
	settings.Config, settings.Refusals = cfg, master.Check(cfg)
	mu.Lock()
	defer mu.Unlock()
	settings.Asked = maps.Clone(asked) // before the doctor's own questions
	return settings
}

func printSection(out io.Writer, section doctor.Section) {
	fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%-4s  %-13s  %s", section.Verdict(), section.Name, why.Printable(section.Summary))))
	for _, problem := range section.Problems {
		remedy := problem.Remedy
		problem.Remedy = ""
		fmt.Fprintf(out, "      %s\n", why.Printable(problem.Error()))
		if remedy != "" {
			fmt.Fprintf(out, "        -> %s\n", why.Printable(remedy))
		}
	}
}
