package cedar

import (
	"context"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A jobGroup is the jobs that agree in some attributes, and in those that these refer to.
type jobGroup struct {
	common      job.Packed
	count       int64
	first, last job.ID
}

// listGroups answers condor_q -autocluster and -group-by.
func (c *call) listGroups(ctx context.Context, asked literals) error {
	by, idName := asked.names("Projection"), "Id"
	if asked.value("QueryDefaultAutocluster").IsTrue() {
		by, idName = strings.Fields(match.Demands), "AutoClusterId"
	}
	roots, byKey := match.NamesOf(by...), map[job.Packed]*jobGroup{}
	query := &wire.Query{Selection: &wire.Selection{Constraint: asked.constraint("Requirements")}, Projected: true, Attributes: append(by, "ClusterId", "ProcId")}
	var groups []*jobGroup
	_, err := relay(ctx, func() (adStream, error) { return wire.NewQueueClient(c.services).Jobs(ctx, query) }, func(shared, own job.Packed) error {
		whole := shared.With(own.Changes())
		ad, err := whole.Unpack(nil)
		names, id := match.Follow(ad, roots).Own, job.Of(ad).ID()
		key := job.Pack(match.Select(ad, names.Sorted()))
		if byKey[key] == nil {
			byKey[key] = &jobGroup{common: whole.Filter(names.Has), first: id}
			groups = append(groups, byKey[key])
		}
		byKey[key].count++
		byKey[key].last = id
		return err
	})
	for i, group := range groups {
		if err != nil || int64(i) == asked.limit("LimitResults") {
			break
		}
		var tally job.Changes
		tally.Int(idName, int64(i+1))
		tally.Int("JobCount", group.count)
		tally.Text("JobIds", group.ids())
		c.PutAd(group.common, tally.Packed())
		err = c.End()
	}
	return err
}

func (g *jobGroup) ids() string {
	switch g.count {
	case 1:
		return g.first.String()
	case 2:
		return g.first.String() + " " + g.last.String()
	}
	return g.first.String() + " ... " + g.last.String()
}
