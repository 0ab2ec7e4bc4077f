package act

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/pool"
)

// words is how the tools speak of a verb. Scripts match these, so they are HTCondor's where it has any.
type words struct {
	summary     string
	infinitive  string
	done        string
	wrongStatus string
	number      int // its JobAction
}

func wordsFor(verb pool.Verb) words {
	switch verb {
	case pool.Hold:
		return words{"Put jobs on hold, stopping any that run.", "hold", "held", "already completed or removed", 1}
	case pool.Release:
		return words{"Release held jobs.", "release", "released", "not held to be released", 2}
	case pool.ForceRemove:
		return words{"", "remove", "removed locally (remote state unknown)", "not marked for removal yet, which -forcex needs", 4}
	case pool.Vacate:
		return words{"Stop running jobs. They go back to the queue, and run again.", "vacate", "vacated", "not running to be vacated", 5}
	case pool.VacateFast:
		return words{"", "fast-vacate", "fast-vacated", "not running to be fast-vacated", 6}
	case pool.Suspend:
		return words{"Freeze running jobs. They keep their slots.", "suspend", "suspended", "not running to be suspended", 8}
	case pool.Continue:
		return words{"Let suspended jobs go on.", "continue", "continued", "not suspended to be continued", 9}
	}
	return words{"Remove jobs from the queue, stopping any that run.", "remove", "marked for removal", "already completed", 3}
}

// explain says why a job was left alone.
func (w words) explain(result pool.Result) string {
	switch result {
	case pool.AlreadyDone:
		return "already " + strings.Replace(w.done, "continued", "running", 1)
	case pool.WrongStatus:
		return w.wrongStatus
	case pool.TooOften:
		return "released as often as SYSTEM_MAX_RELEASES allows"
	case pool.KeptSuspended:
		return "suspended by its machine's policy, which alone can continue it; see `kuntur why`"
	case pool.Denied:
		return "owned by another user: permission denied"
	}
	return "not found"
}
