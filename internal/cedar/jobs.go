package cedar

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// queryJobs answers with a message for each ad, and then a summary.
func (c *call) queryJobs(ctx context.Context) error {
	asked, err := c.request()
	if err != nil {
		return err
	}
	ctx, stop := c.whileAwaited(ctx)
	defer stop()
	var summary job.Changes
	if asked.value("QueryDefaultAutocluster").IsTrue() || asked.value("ProjectionIsGroupBy").IsTrue() {
		return c.endListing(&summary, c.listGroups(ctx, asked))
	}
	selection := &wire.Selection{Constraint: asked.constraint("Requirements")}
	me, err := c.onlyOwner(ctx, asked)
	if err != nil {
		return c.endListing(&summary, err)
	} else if me != "" {
		selection.Owners = []string{me}
	}
	totals, err := c.listJobs(ctx, asked, selection)
	if err == nil {
		summary.Text("MyType", "Summary")
		summary.Int("ServerTime", time.Now().Unix())
		summarize(&summary, "", totals.GetSelected())
		if summarize(&summary, "Allusers", totals.GetAll()); me != "" {
			summary.Text("MyName", me)
			summarize(&summary, "My", totals.GetMine())
		}
	}
	return c.endListing(&summary, err)
}

// onlyOwner returns the caller if they are to see only their own jobs, by the rule of Kuntur's condor_q.
func (c *call) onlyOwner(ctx context.Context, asked literals) (string, error) {
	if wish, isBool := asked.value("MyJobs").AsBool(); asked.expr("MyJobs") == "" || isBool && !wish {
		return "", nil
	}
	if onlyMine, err := c.env.Current().Bool("CONDOR_Q_ONLY_MY_JOBS"); !onlyMine {
		return "", err
	}
	schedd, err := wire.NewQueueClient(c.services).Describe(ctx, &wire.DescribeRequest{})
	if schedd.GetCaller() == "root" {
		return "", nil
	}
	return schedd.GetCaller(), err
}

func (c *call) listJobs(ctx context.Context, asked literals, selection *wire.Selection) (totals *wire.JobTotals, err error) {
	queue, ads := wire.NewQueueClient(c.services), stream.AdWriter{Stream: c.Stream}
	room, attributes := asked.limit("LimitResults"), asked.names("Projection")
	if stamped, said := asked.value("SendServerTime").AsBool(); len(attributes) > 0 && (stamped || !said) {
		attributes = append(attributes, "ServerTime")
	}
	list := func(query *wire.Query, cut *projection) (*wire.JobTotals, error) {
		query.Selection, query.Limit = selection, max(room, 0)
		return relay(ctx, func() (adStream, error) { return queue.Jobs(ctx, query) }, func(shared, own job.Packed) error {
			room--
			ads.Put(cut.of(shared, own))
			return c.End()
		})
	}
	summaryOnly := asked.value("SummaryOnly").IsTrue()
	if asked.value("IncludeClusterAd").IsTrue() && !summaryOnly && room != 0 {
		if _, err := list(&wire.Query{Clusters: true}, projectionTo(attributes)); err != nil {
			return nil, err
		}
	}
	if room == 0 || asked.value("NoProcAds").IsTrue() {
		selection = noJob()
	} else if !summaryOnly {
		return list(&wire.Query{Projected: len(attributes) > 0, Attributes: attributes, Counted: true}, projectionTo(nil))
	}
	return c.totals(ctx, selection)
}

// noJob is for a caller who wants only the totals of the whole queue, which then cost nothing.
func noJob() *wire.Selection { return &wire.Selection{Ids: []int64{job.ID{}.Key()}} }

func (c *call) totals(ctx context.Context, selection *wire.Selection) (totals *wire.JobTotals, err error) {
	err = whileBusy(ctx, func() error {
		totals, err = wire.NewQueueClient(c.services).Totals(ctx, selection)
		return err
	})
	return totals, err
}

func countsOf(byStatus []int64) (counts job.Counts) {
	for status := range min(len(byStatus), len(counts)) {
		counts[status] = int(byStatus[status])
	}
	return counts
}

// summarize adds totals. As in Kuntur's own condor_q, jobs of the scheduler universe count with the rest.
func summarize(summary *job.Changes, prefix string, byStatus []int64) {
	counts := countsOf(byStatus)
	for name, count := range map[string]int{
		"Jobs": counts.Total(), "Idle": counts[job.Idle], "Running": counts[job.Running] + counts[job.TransferringOutput],
		"Removed": counts[job.Removed], "Completed": counts[job.Completed], "Held": counts[job.Held],
	} {
		summary.Int(prefix+name, int64(count))
		summary.Int(prefix+"Scheduler"+name, 0)
	}
	summary.Int(prefix+"Suspended", int64(counts[job.Suspended]))
}
