package join

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

func (j *joiner) configFile() string { return filepath.Join(j.dir, "condor_config") }

// set writes knobs into the file that makes `kuntur join`, `condor_master` and the tools agree on this
// machine, and keeps whatever else is in it.
func (j *joiner) set(settings [][2]string) error {
	old, err := source.ReadFile(j.configFile())
	text := old
	if errors.Is(err, fs.ErrNotExist) {
		text, err = "# Written when this machine joined its pool. Add to it as you like.\n", nil
	}
	for _, setting := range settings {
		text = withSetting(text, setting[0], setting[1])
		_ = os.Unsetenv("_CONDOR_" + setting[0]) // it cannot fail for such a name
	}
	if err != nil || text == old {
		return err
	}
	return cmp.Or(os.WriteFile(j.configFile(), []byte(text), 0o644), os.Chmod(j.configFile(), 0o644))
}

// configure loads the configuration, with the flags over it. They are written down, so they hold after a restart too.
func (j *joiner) configure(membership *trust.Membership) (*config.Config, error) {
	settings := [][2]string{{"LOCAL_DIR", macro.Escape(j.dir)}, {"COLLECTOR_HOST", strings.Join(membership.Managers, ", ")}}
	for _, setting := range [][2]string{{"NUM_CPUS", strconv.Itoa(j.cpus)}, {"MEMORY", j.memory.String()}, {"FILESYSTEM_DOMAIN", j.fileSystem}} {
		if value := setting[1]; value != "" && value != "0" {
			settings = append(settings, setting)
		}
	}
	// That file is for the user's own pool and tools, and a cluster's nodes see the same home as its login node.
	if !membership.Member().Has(trust.Access) {
		settings = append(settings, [2]string{"USER_CONFIG_FILE", ""})
	}
	err := j.set(settings)
	for _, knob := range []string{"LOCAL_DIR", "LOG", "SPOOL", "EXECUTE", "LOCK", "RUN", "DAEMON_LIST"} {
		_ = os.Unsetenv("_CONDOR_" + knob) // these would put it into the directories of another pool
	}
	if err := cmp.Or(err, os.Setenv("CONDOR_CONFIG", j.configFile())); err != nil {
		return nil, err
	}
	return config.Load(config.Options{Subsystem: "MASTER"})
}

// withSetting replaces a knob's line where it stands, so that what was added after it still wins.
func withSetting(text, knob, value string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, knob+" = ") })
	if at < 0 {
		at, lines = len(lines), append(lines, "")
	}
	lines[at] = knob + " = " + value
	return strings.Join(lines, "\n") + "\n"
}
