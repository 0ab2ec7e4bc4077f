package cedar

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// queryHistory answers with one message that has all the ads, unless the client asks for a message each.
func (c *call) queryHistory(ctx context.Context) error {
	asked, err := c.request()
	if err != nil {
		return err
	}
	ctx, stop := c.whileAwaited(ctx)
	defer stop()
	query, err := historyQuery(asked)
	sent := int64(0)
	if err == nil && asked.limit("NumJobMatches") != 0 {
		ads, streamed := stream.AdWriter{Stream: c.Stream}, asked.value("StreamResults").IsTrue()
		if streamed {
			c.PutAd("Owner = 1\nStreamResults = true\n")
			_ = c.End() // the error stays
		}
		_, err = relay(ctx, func() (adStream, error) { return wire.NewQueueClient(c.services).History(ctx, query) }, func(shared, own job.Packed) error {
			sent++
			if ads.Put(shared, own); streamed {
				return c.End()
			}
			return c.Err()
		})
	}
	var last job.Changes
	last.Int("NumJobMatches", sent)
	last.Int("MalformedAds", 0)
	return c.endListing(&last, err)
}

func historyQuery(asked literals) (*wire.Query, error) {
	if source := asked.text("HistoryRecordSource"); source != "" {
		return nil, fmt.Errorf("this schedd has one record for each job that has left its queue, and no %.40s history", source)
	}
	if kinds := asked.names("HistoryAdTypeFilter"); len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, "ALL") }) {
		return nil, fmt.Errorf("this schedd's history has no records of the type %.40s", kinds[0])
	}
	attributes := asked.names("Projection")
	if len(attributes) > 0 {
		attributes = append(attributes, "ClusterId", "ProcId") // condor_history -af:j prints these without asking for them
	}
	return &wire.Query{
		Selection: &wire.Selection{Constraint: asked.constraint("Requirements")}, Projected: len(attributes) > 0, Attributes: attributes,
		Limit: max(asked.limit("NumJobMatches"), 0), ScanLimit: max(asked.limit("ScanLimit"), 0),
		Forwards: asked.value("HistoryReadForwards").IsTrue(), Since: asked.expr("Since"),
	}, nil
}
