package run

import (
	"context"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// explainWait says why the first waiting job does not run. It is "" if some job does run, or if that cannot be found out.
func (b *batch) explainWait(ctx context.Context, running bool) string {
	p := pool.Open(b.cfg) // the batch's own is busy watching
	defer p.Close()
	first := func(constraint string) (found *classad.Ad) {
		query := pool.Query{Selection: b.selection(), Attributes: []string{"ClusterId", "ProcId"}, Limit: 1}
		query.Constraint = classad.MustParse(constraint)
		for ad := range p.Jobs(ctx, query) {
			found = ad
		}
		return found
	}
	// One that waits in its slot for its time counts as running.
	if running && first("JobStatus == 2 && (DeferralTime > time()) isnt true") != nil {
		return ""
	}
	waiting := first("JobStatus == 1 || JobStatus == 2 && DeferralTime > time()")
	if waiting == nil {
		return ""
	}
	answer, err := ask.NewAsker(p).Ask(ctx, idOf(waiting))
	if err != nil || ctx.Err() != nil {
		return ""
	}
	return strings.TrimSuffix(answer.Groups[0].Text(), "\n")
}

// explainHold returns the lines that follow a held job's reason, or "" if the schedd does not answer.
func (b *batch) explainHold(ctx context.Context, ad *classad.Ad) string {
	answer, err := ask.NewAsker(b.pool).Ask(ctx, idOf(ad))
	if err != nil {
		return ""
	}
	return answer.Groups[0].Details()
}
