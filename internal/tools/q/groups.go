package q

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// listedIDs is the most ids that JobIds spells out.
const listedIDs = 2

func (l *listing) grouped() bool {
	return l.kind == holdCodes || l.kind == autoclusters || l.output.Layout().Grouping != report.Ungrouped
}

func (l *listing) groupColumns() []report.AdColumn {
	if l.kind == autoclusters {
		return report.Columns(
			"AutoClusterId AS '   ID' PRINTF %5d", "JobCount AS COUNT PRINTF %5d", "JobUniverse AS UNIVERSE PRINTAS JOB_UNIVERSE OR ??",
			"RequestCpus AS CPUS PRINTF %4d OR ??", "RequestMemory AS MEMORY PRINTF %6d OR ??", "RequestDisk AS '    DISK' PRINTF %8d OR ??",
			"Requirements AS REQUIREMENTS PRINTF %r")
	}
	code := codes()
	code.Width = 11
	return slices.Concat(
		[]report.AdColumn{report.Owner(), code},
		report.Columns("JobCount AS 'COUNT ' PRINTF %6d", "JobIds AS OLDEST_JOB_ID PRINTAS JOB_ID"),
		[]report.AdColumn{heldSince(), report.Of("HoldReason", report.Any, report.AdColumn{Heading: "HOLD_REASON"})})
}

// groups passes on one ad for all the jobs that agree in some attributes, and in those that these refer to.
// It is the first such job's, with JobCount, JobIds and AutoClusterId.
type groups struct {
	next   report.Printer
	by     []string
	narrow bool // pass on only what the jobs agree in
	limit  int
	idOf   func(*classad.Ad) job.ID

	all   []*group
	byKey map[string]*group
}

type group struct {
	ad    *classad.Ad
	count int
	ids   []string // the first few
	last  job.ID
}

func (l *listing) newGroups(next report.Printer) *groups {
	g := &groups{next: next, limit: l.limit, idOf: query.IDs(), byKey: map[string]*group{}}
	switch layout := l.output.Layout(); {
	case layout.Grouping == report.ByColumns:
		g.by = slices.DeleteFunc(layout.Needs(), func(name string) bool {
			return slices.Contains([]string{"jobcount", "jobids", "autoclusterid"}, strings.ToLower(name))
		})
	case l.kind == holdCodes:
		g.by = []string{"HoldReasonCode", "HoldReasonSubCode"}
	default:
		g.by, g.narrow = strings.Fields(match.Demands), l.output.Format() != classad.Auto
	}
	return g
}

func (g *groups) Needs() []string {
	return report.NeedsWith(g.next, append([]string{"ClusterId", "ProcId"}, g.by...)...)
}

func (g *groups) Add(ad *classad.Ad) {
	common := classad.NewAd()
	copyWithReferences(common, ad, g.by)
	key := common.String()
	in := g.byKey[key]
	if in == nil {
		in = &group{ad: ad.Child()}
		if g.narrow {
			in.ad = common
		}
		g.byKey[key], g.all = in, append(g.all, in)
	}
	in.last = g.idOf(ad)
	if in.count++; in.count <= listedIDs {
		in.ids = append(in.ids, in.last.String())
	}
}

func copyWithReferences(to, from *classad.Ad, names []string) {
	for _, name := range names {
		if expr := from.Get(name); expr != nil && to.Get(name) == nil {
			to.Set(name, expr)
			copyWithReferences(to, from, report.Mentions(expr))
		}
	}
}

func (g *groups) Close() error {
	if g.limit > 0 {
		g.all = g.all[:min(g.limit, len(g.all))]
	}
	for i, each := range g.all {
		if each.count > listedIDs {
			each.ids = []string{each.ids[0], "...", each.last.String()}
		}
		each.ad.SetValue("AutoClusterId", classad.Int(int64(i+1)))
		each.ad.SetValue("JobCount", classad.Int(int64(each.count)))
		each.ad.SetValue("JobIds", classad.String(strings.Join(each.ids, " ")))
		g.next.Add(each.ad)
	}
	return g.next.Close()
}
