package act

import "github.com/kuntur-htc/kuntur/internal/pool"

// words is how the tools speak of a verb. Scripts match these, so they are HTCondor's where it has any.
type words struct {
	summary     string
	infinitive  string
	done        string
	wrongStatus string
}

func wordsFor(verb pool.Verb) words {
	switch verb {
	case pool.Hold:
		return words{"Put jobs on hold, stopping any that run.", "hold", "held", "already completed or removed"}
	case pool.Release:
		return words{"Release held jobs.", "release", "released", "not held to be released"}
	case pool.ForceRemove:
		return words{"", "remove", "removed locally (remote state unknown)", "not marked for removal yet, which -forcex needs"}
	}
	return words{"Remove jobs from the queue, stopping any that run.", "remove", "marked for removal", "already completed"}
}

// explain says why a job was left alone.
func (w words) explain(result pool.Result) string {
	switch result {
	case pool.AlreadyDone:
		return "already " + w.done
	case pool.WrongStatus:
		return w.wrongStatus
	case pool.Denied:
		return "owned by another user: permission denied"
	}
	return "not found"
}
