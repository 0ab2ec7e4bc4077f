package submit

import (
	"runtime"
	"slices"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
)

// A scope is the macros of the job being made: the file's own, those of the
// queue statement, and the automatic ones. Names are in lower case.
type scope struct {
	*Description
	table   *macro.Table
	used    map[string]bool
	defined map[string]bool // a definition beats an automatic variable

	variables, fields        []string
	cluster, proc, step, row int
	node                     string
	firstNode                int // of the current part of a parallel job
}

func newScope(d *Description, used map[string]bool) *scope {
	s := &scope{Description: d, used: used, defined: map[string]bool{}}
	s.table = &macro.Table{Live: s.live, Default: s.fixed, LookupEnv: d.host.lookupEnv, Dir: d.host.Dir, Sealed: d.host.sealed}
	return s
}

// live supplies the variables that change from job to job. It hears of every name that is looked up.
func (s *scope) live(name string) (value string, ok bool) {
	if !s.used[name] {
		s.used[name] = true
	}
	if i := slices.Index(s.variables, name); i >= 0 {
		return s.fields[i], true
	}
	if s.cluster == 0 || s.defined[name] {
		return "", false
	}
	return s.counter(name)
}

func (s *scope) counter(name string) (value string, ok bool) {
	switch name {
	case "process", "procid":
		return strconv.Itoa(s.proc), true
	case "jobid":
		return strconv.Itoa(s.cluster) + "." + strconv.Itoa(s.proc), true
	case "step":
		return strconv.Itoa(s.step), true
	case "row", "itemindex":
		return strconv.Itoa(s.row), true
	}
	return "", false
}

// fixed supplies the variables that hold for a whole queue statement.
func (s *scope) fixed(name string) (value string, ok bool) {
	switch name {
	case "cluster", "clusterid", "joblistid":
		return strconv.Itoa(s.cluster), true
	case "node":
		return s.node, true
	case "submit_file":
		return s.file, true
	case "submit_time":
		return strconv.FormatInt(s.host.Now.Unix(), 10), true
	case "year":
		return s.host.Now.Format("2006"), true
	case "month":
		return s.host.Now.Format("01"), true
	case "day":
		return s.host.Now.Format("02"), true
	case "islinux", "iswindows":
		if name == "is"+runtime.GOOS {
			return "1", true
		}
		return "0", true
	case "arch", "opsys", "opsysver", "opsysandver", "opsysmajorver", "spool":
		return s.host.Knob(name), true
	}
	return s.counter(name)
}

func (h *Host) lookupEnv(name string) (string, bool) { return macro.LookupIn(h.Environ, name) }
