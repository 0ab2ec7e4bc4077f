package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/doctor"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

var (
	namesProgram = source.Pattern(`(?i)^(USER_JOB_WRAPPER|STARTD_CRON_\w+_EXECUTABLE)$`)
	namesRecord  = source.Pattern(`(?i)^((STARTD_)?HISTORY|(MASTER|COLLECTOR|SCHEDD|STARTD|STARTER|EVENT)_LOG)$`)
)

// missingFiles warns of the programs that the daemons are told to run, and the files that they are told to write, but could not.
func missingFiles(cfg *config.Config, asked map[string]bool) (warnings source.Problems) {
	var named []doctor.Place
	for _, d := range cfg.Definitions() {
		path := cfg.Get(d.Name)
		if asked[strings.ToUpper(d.Name)] && filepath.IsAbs(path) && (namesProgram().MatchString(d.Name) || namesRecord().MatchString(d.Name)) {
			named = append(named, doctor.Place{Knob: d.Name, Path: path})
		}
	}
	dirs := layout.Of(cfg)
	made := []string{filepath.Clean(dirs.Log), filepath.Clean(dirs.Spool)} // by the master, when it starts
	for _, place := range surveyed(named, func(place *doctor.Place) { place.Fault = faultOf(*place, made) }) {
		if d, ok := cfg.Definition(place.Knob); ok && place.Fault != "" {
			warnings.Warn(d.Pos, place.Knob+": "+place.Fault, "mend that, or name another file")
		}
	}
	return warnings
}

func faultOf(named doctor.Place, made []string) string {
	info, err := os.Stat(named.Path)
	switch dir := filepath.Dir(named.Path); {
	case os.IsPermission(err): // the daemons may be another user's
	case err == nil && info.IsDir():
		return named.Path + " is a directory"
	case namesRecord().MatchString(named.Knob):
		if _, err := os.Stat(dir); os.IsNotExist(err) && !slices.Contains(made, dir) {
			return "there is no directory " + dir
		}
	case err != nil:
		return "there is no program " + named.Path
	case info.Mode()&0o111 == 0 && runtime.GOOS != "windows":
		return named.Path + " is not executable"
	}
	return ""
}
