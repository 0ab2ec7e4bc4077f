package run

import (
	"context"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/why"
)

// explainWait says why the first idle job does not run, or "" if that cannot be found out.
func (b *batch) explainWait(ctx context.Context) string {
	p := pool.Open(b.cfg) // the batch's own is busy watching
	defer p.Close()
	idle := pool.Query{Selection: b.selection(), Attributes: []string{"ClusterId", "ProcId"}, Limit: 1}
	idle.Constraint = classad.MustParse("JobStatus == 1")
	var waiting *classad.Ad
	for ad := range p.Jobs(ctx, idle) {
		waiting = ad
	}
	if waiting == nil {
		return ""
	}
	answer, err := why.NewAsker(p).Ask(ctx, idOf(waiting))
	if err != nil || ctx.Err() != nil {
		return ""
	}
	return strings.TrimSuffix(answer.Groups[0].Text(), "\n")
}

// explainHold returns the lines that follow a held job's reason, or "" if the schedd does not answer.
func (b *batch) explainHold(ctx context.Context, ad *classad.Ad) string {
	answer, err := why.NewAsker(b.pool).Ask(ctx, idOf(ad))
	if err != nil {
		return ""
	}
	return answer.Groups[0].Details()
}
