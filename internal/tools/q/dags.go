package q

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// dagsAmong returns the ids that name a DAG, and their sub-DAGs. Only their nodes are worth a search of the whole queue.
func dagsAmong(ctx context.Context, queue *pool.Pool, ids []job.ID) (dags []job.ID, _ error) {
	isDAGMan := classad.MustParse("JobUniverse == " + strconv.Itoa(job.Scheduler))
	request := pool.Query{Selection: pool.Selection{IDs: ids, Constraint: isDAGMan}, Attributes: []string{"ClusterId", "ProcId", "DAGManJobId", "JobUniverse"}}
	for ad, err := range queue.Jobs(ctx, request) {
		if err != nil {
			return nil, err
		}
		dags = append(dags, job.Of(ad).ID())
	}
	if dags == nil {
		return nil, nil
	}
	request.IDs = nil
	return withSubDAGs(dags, queue.Jobs(ctx, request))
}

// withSubDAGs takes jobs in the order of their ids, so each comes after the DAGMan that submitted it.
func withSubDAGs(dags []job.ID, jobs iter.Seq2[*classad.Ad, error]) ([]job.ID, error) {
	var needs report.Attrs
	parent, universe, known := needs.Add("DAGManJobId"), needs.Add("JobUniverse"), map[int]bool{}
	for _, id := range dags {
		known[id.Cluster] = true
	}
	dags = slices.Clone(dags)
	for ad, err := range jobs {
		if err != nil {
			return nil, err
		}
		if id := job.Of(ad).ID(); universe.Int(ad) == job.Scheduler && known[parent.Int(ad)] && !known[id.Cluster] {
			known[id.Cluster], dags = true, append(dags, id)
		}
	}
	return dags, nil
}

// withNodes adds the nodes of some DAGs to a selection.
func withNodes(s pool.Selection, dags []job.ID) pool.Selection {
	if dags == nil {
		return s
	}
	tests := query.OwnedBy(s.Owners)
	for _, id := range s.IDs {
		tests = append(tests, query.IsJob(id))
	}
	for _, id := range dags {
		tests = append(tests, "DAGManJobId =?= "+strconv.Itoa(id.Cluster))
	}
	return pool.Selection{Constraint: query.And(s.Constraint, query.AnyOf(tests))}
}

// A tree holds jobs back, to list each DAG's nodes under it.
type tree struct {
	report.Printer // of the rows

	needs               report.Attrs
	parent, name, owner report.Attr
	idOf                func(*classad.Ad) job.ID
	roots               []*classad.Ad
	under               map[int][]*classad.Ad // by cluster, for every one that is listed
	depth               int                   // of the row being printed
}

func newTree() *tree {
	t := &tree{needs: report.Attrs{"ClusterId", "ProcId"}, idOf: query.IDs(), under: map[int][]*classad.Ad{}}
	t.parent, t.name, t.owner = t.needs.Add("DAGManJobId"), t.needs.Add("DAGNodeName"), t.needs.Add("Owner")
	return t
}

func (t *tree) column() report.AdColumn {
	return report.AdColumn{Heading: "OWNER/NODENAME", Width: 17, Truncate: true, Missing: report.Unknown, Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
		if name := t.name.Text(ad); name != "" && t.parent.Int(ad) != 0 {
			return append(dst, strings.Repeat(" ", t.depth)+"|-"+name...), true
		}
		return report.Text(dst, t.owner.Value(ad))
	}}
}

func (t *tree) Needs() []string { return report.NeedsWith(t.Printer, t.needs...) }

func (t *tree) Add(ad *classad.Ad) {
	cluster, parent := t.idOf(ad).Cluster, t.parent.Int(ad)
	if nodes, listed := t.under[parent]; listed && parent < cluster {
		t.under[parent] = append(nodes, ad)
	} else {
		t.roots = append(t.roots, ad)
	}
	if _, listed := t.under[cluster]; !listed {
		t.under[cluster] = nil
	}
}

func (t *tree) Close() error {
	t.print(t.roots, 0)
	return t.Printer.Close()
}

func (t *tree) print(ads []*classad.Ad, depth int) {
	for _, ad := range ads {
		t.depth = depth
		t.Printer.Add(ad)
		cluster := t.idOf(ad).Cluster
		nodes := t.under[cluster]
		delete(t.under, cluster)
		t.print(nodes, depth+1)
	}
}
