package q

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A batch is one user's jobs that share a batch name, a DAG or a cluster.
type batch struct {
	owner, name string
	submitted   classad.Value
	counts      job.Counts
	jobs        int // in the queue, apart from DAGMan
	first, last job.ID
	total       int // submitted, or the nodes of the DAG
	isDAG       bool
	nodesDone   int
	latent      int // of the total, those that have yet to enter the queue
}

// batches folds jobs, which come in the order of their ids, into the rows of the default table.
type batches struct {
	out   *bufio.Writer
	style report.Style
	// whole means that no job of a listed cluster is filtered out, so that those missing are done.
	whole bool

	rows   []*batch
	byName map[[2]string]*batch // by owner and name
	byDAG  map[int]*batch       // by DAGMan's cluster

	needs                                   report.Attrs
	idOf                                    func(*classad.Ad) job.ID
	owner, name, submitted, status          report.Attr
	universe, procs, made, dag, nodes, done report.Attr
}

func newBatches(out *bufio.Writer, style report.Style, whole bool) *batches {
	b := &batches{
		out: out, style: style, whole: whole, byName: map[[2]string]*batch{}, byDAG: map[int]*batch{},
		needs: report.Attrs{"ClusterId", "ProcId"}, idOf: query.IDs(),
	}
	add := b.needs.Add
	b.owner, b.name, b.submitted, b.status = add("Owner"), add("JobBatchName"), add("QDate"), add("JobStatus")
	b.universe, b.procs, b.made = add("JobUniverse"), add("TotalSubmitProcs"), add("JobMaterializeNextProcId")
	b.dag, b.nodes, b.done = add("DAGManJobId"), add("DAG_NodesTotal"), add("DAG_NodesDone")
	return b
}

func (b *batches) Needs() []string { return b.needs }

func (b *batches) Add(ad *classad.Ad) {
	id, dag, isDAGMan := b.idOf(ad), b.dag.Int(ad), b.universe.Int(ad) == job.Scheduler
	row := b.byDAG[dag]
	if row == nil {
		row = b.find(ad, id, isDAGMan)
	}
	if isDAGMan {
		b.byDAG[id.Cluster], row.isDAG = row, true
		row.total += cmp.Or(b.nodes.Int(ad), b.procs.Int(ad))
		row.nodesDone += b.done.Int(ad)
		return
	}
	if dag == 0 && (row.jobs == 0 || row.last.Cluster != id.Cluster) {
		row.total += b.procs.Int(ad)
		if made := b.made.Int(ad); made > 0 {
			row.latent += b.procs.Int(ad) - made
		}
	}
	if row.jobs++; row.jobs == 1 {
		row.first = id
	}
	row.last = id
	count(&row.counts, b.status.Int(ad))
}

func (b *batches) find(ad *classad.Ad, id job.ID, isDAGMan bool) *batch {
	owner, name := b.owner.Text(ad), b.name.Text(ad)
	switch {
	case name != "":
	case isDAGMan:
		name = "DAG: " + strconv.Itoa(id.Cluster)
	default:
		name = "ID: " + strconv.Itoa(id.Cluster)
	}
	row := b.byName[[2]string{owner, name}]
	if row == nil {
		row = &batch{owner: owner, name: name, submitted: b.submitted.Value(ad)}
		b.byName[[2]string{owner, name}], b.rows = row, append(b.rows, row)
	}
	return row
}

func (b *batches) Close() error {
	table := report.NewTable(b.out, b.style, b.columns()...)
	for _, row := range b.rows {
		table.Add(row)
	}
	return table.Close()
}

type batchColumn = report.Column[*batch]

func (b *batches) columns() []batchColumn {
	ownerWidth, nameWidth := b.widths()
	columns := []batchColumn{
		{Heading: "OWNER", Width: ownerWidth, Missing: report.Unknown, Cell: func(dst []byte, row *batch) ([]byte, bool) {
			return append(dst, row.owner...), row.owner != ""
		}},
		{Heading: "BATCH_NAME", Width: nameWidth, Cell: func(dst []byte, row *batch) ([]byte, bool) {
			return append(dst, row.name...), true
		}},
		{Heading: "  SUBMITTED", Width: 11, Cell: func(dst []byte, row *batch) ([]byte, bool) {
			return report.Date(dst, row.submitted)
		}},
		number("  DONE", b.finished),
		number("  RUN ", func(row *batch) int { return row.counts[job.Running] + row.counts[job.TransferringOutput] }),
		number("  IDLE", func(row *batch) int { return row.counts[job.Idle] + row.counts[job.Suspended] }),
	}
	held := func(row *batch) int { return row.counts[job.Held] }
	if len(b.rows) == 0 || slices.ContainsFunc(b.rows, func(row *batch) bool { return held(row) > 0 }) {
		columns = append(columns, number("  HOLD", held))
	}
	return append(columns, number(" TOTAL", func(row *batch) int { return row.total }), batchColumn{Heading: "JOB_IDS", Cell: appendIDs})
}

// widths follows HTCondor's, which depend on the rows in odd ways.
func (b *batches) widths() (owner, name int) {
	if len(b.rows) == 0 {
		return len("OWNER"), 13
	}
	for _, row := range b.rows {
		owner, name = max(owner, len(row.owner)), max(name, len(row.name), len("BATCH_NAME"))
	}
	if owner < len("OWNER") {
		owner = 8
	}
	return owner, name + 1
}

func (b *batches) finished(row *batch) int {
	if row.isDAG || !b.whole {
		return row.nodesDone
	}
	return row.total - row.jobs - row.latent
}

func number(heading string, of func(*batch) int) batchColumn {
	return batchColumn{Heading: heading, Right: true, Grow: true, Cell: func(dst []byte, row *batch) ([]byte, bool) {
		if n := of(row); n > 0 {
			return strconv.AppendInt(dst, int64(n), 10), true
		}
		return append(dst, '_'), true
	}}
}

func appendIDs(dst []byte, row *batch) ([]byte, bool) {
	dst = append(dst, row.first.String()...)
	switch {
	case row.last.Cluster != row.first.Cluster:
		dst = fmt.Appendf(dst, " ... %v", row.last)
	case row.last != row.first:
		dst = fmt.Appendf(dst, "-%d", row.last.Proc)
	}
	return dst, true
}
