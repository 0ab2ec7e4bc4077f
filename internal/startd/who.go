package startd

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// who answers condor_who.
func (s *startd) who(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	show := command.Arguments["show"]
	if show == "startd" {
		return &wire.Answer{Result: []byte(s.env.Ad() + "\n")}, nil
	}
	type occupant struct {
		*run
		name string
		slot *classad.Ad
	}
	var occupants []occupant
	s.mu.Lock()
	for r := range s.allRuns {
		occupants = append(occupants, occupant{r, job.Of(r.Slot).Text("Name"), r.Held().Current(time.Now())})
	}
	s.mu.Unlock()
	slices.SortFunc(occupants, func(a, b occupant) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	answer := &wire.Answer{}
	for _, o := range occupants {
		ad, has, slot := o.slot, job.Of(o.latest.Load()), job.Of(o.slot)
		var more job.Changes
		if show == "jobs" {
			ad = o.latest.Load()
			more.Text("RemoteHost", o.name)
			for _, name := range []string{"RemoteUser", "ClientMachine", "JobId", "JobStart"} {
				more.Expr(name, classad.Literal(slot.Value(name)))
			}
		}
		if pid, _ := o.door.behind(); pid != 0 {
			more.Int("JobPid", int64(pid))
		}
		more.Text("JobCommand", strings.TrimSpace(has.Text("Cmd")+" "+cmp.Or(has.Text("Arguments"), has.Text("Args"))))
		more.Int("MyCurrentTime", time.Now().Unix())
		answer.Result = append(append(answer.Result, job.Pack(ad.All()).With(&more)...), '\n')
	}
	return answer, nil
}
