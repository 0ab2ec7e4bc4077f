package doctor

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// Power judges whether this machine can sleep, by what its startd said. There is no section for one that is not meant to.
func Power(cfg *config.Config, said job.Packed) []Section {
	s := Section{Name: "power"}
	if said == "" {
		if cfg.Get("HIBERNATE") == "" {
			return nil
		}
		return []Section{s.skip("HIBERNATE is set, but no startd here has it and has reached the manager")}
	}
	slot := job.Of(said)
	if problem := slot.Text(power.SleepProblem); problem != "" {
		s.warn(slot.Text(power.SleepRemedy), "this machine cannot sleep: %s", problem)
	} else {
		s.note("it can sleep in %s, by %s", slot.Text(power.SupportedStates), slot.Text("HibernationMethod"))
	}
	return []Section{s}
}
