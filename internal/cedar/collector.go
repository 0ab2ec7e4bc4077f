package cedar

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	publishAd, invalidateAds = 58, 59
	// maxAdTypes bounds one query's list of them.
	maxAdTypes = 100
)

// adsOf returns the dialogue of a query for one type of ad, or with none for the types that the query lists. The answer is one
// message, in which a 1 comes before each ad and a 0 at the end. It has no place for an error, so after one it is not ended.
func adsOf(kind string) func(*call, context.Context) error {
	return func(c *call, ctx context.Context) error {
		asked, err := c.request()
		if err != nil {
			return err
		}
		kinds, err := adTypes(asked, kind)
		if err != nil {
			return err
		}
		ctx, stop := c.whileAwaited(ctx)
		defer stop()
		room := asked.limit("LimitResults")
		for _, kind := range kinds {
			query := adQuery(asked, kind)
			if room > 0 {
				query.Query.Limit = min(room, cmp.Or(query.Query.Limit, room))
			}
			sent, err := c.listAds(ctx, query)
			if err != nil {
				return err
			}
			if room -= sent; room == 0 && sent > 0 {
				break
			}
		}
		c.PutInt(0)
		return c.End()
	}
}

// adTypes returns those that a query is for.
func adTypes(asked literals, kind string) ([]string, error) {
	kinds := asked.names("TargetType")
	switch {
	case kind == wire.MachineAd && asked.expr("LocationQuery") != "":
		kinds = []string{wire.StartdAd}
	case kind == wire.MachineAd && len(kinds) == 1 && typeNamed(kinds[0]) == wire.StartdAd:
	case kind != "":
		kinds = []string{kind}
	case len(kinds) == 0 || len(kinds) > maxAdTypes:
		return nil, fmt.Errorf("its TargetType must list from 1 to %d types of ad", maxAdTypes)
	}
	return kinds, nil
}

// adQuery returns the query for one type. A type's name in front of Requirements, Projection or LimitResults gives it one of its own.
func adQuery(asked literals, kind string) *wire.AdQuery {
	own := func(name string) string {
		if asked.expr(kind+name) != "" {
			return kind + name
		}
		return name
	}
	attributes := asked.names(own("Projection"))
	return &wire.AdQuery{Type: typeNamed(kind), Query: &wire.Query{
		Selection: &wire.Selection{Constraint: asked.constraint(own("Requirements"))},
		Projected: len(attributes) > 0, Attributes: attributes, Limit: max(asked.limit(own("LimitResults")), 0),
	}}
}

// typeNamed returns the MyType for any of the names by which clients ask for it.
func typeNamed(kind string) string {
	switch strings.ToLower(kind) {
	case "slot":
		return wire.MachineAd
	case "startd", "startdaemon":
		return wire.StartdAd
	}
	return kind
}

func (c *call) listAds(ctx context.Context, query *wire.AdQuery) (sent int64, err error) {
	if job.Of(c.env.Ad()).Text("MyType") == wire.ScheddAd { // a direct query, which is for this schedd's alone
		mine := "(ScheddName ?: Name) == " + classad.String(c.env.Name()).String()
		query.Query.Selection.Constraint = allOf(mine, query.Query.Selection.Constraint)
	}
	ads, cut := stream.AdWriter{Stream: c.Stream}, projectionTo(query.Query.Attributes)
	_, err = relay(ctx, func() (adStream, error) { return wire.NewAdminClient(c.services).Ads(ctx, query) }, func(shared, own job.Packed) error {
		sent++
		c.PutInt(1)
		ads.Put(cut.of(shared, own))
		return c.Err()
	})
	return sent, err
}

// tellPriorities answers with all the accounting ads in one, where each attribute's name ends in the number of its ad.
// The client sends nothing after the command, not even an empty message.
func (c *call) tellPriorities(ctx context.Context) error {
	var all job.Changes
	count, query := int64(0), &wire.AdQuery{Type: wire.AccountingAd}
	_, err := relay(ctx, func() (adStream, error) { return wire.NewAdminClient(c.services).Ads(ctx, query) }, func(shared, own job.Packed) error {
		count++
		for name, text := range (shared + own).All() {
			all.Raw(name+strconv.FormatInt(count, 10), text)
		}
		return nil
	})
	if err != nil {
		return err
	}
	all.Int("NumSubmittors", count)
	all.Int("LastUpdate", time.Now().Unix())
	c.PutBareAd(all.Packed())
	return c.End()
}

// advertise takes ads, or queries that invalidate some. Each after the first starts with its command, and none is answered.
func (c *call) advertise(ctx context.Context) error {
	manager := wire.NewAdminClient(c.services)
	for number := c.number; number == publishAd || number == invalidateAds; number = c.Int() {
		ad, err := c.request()
		if err != nil {
			return err
		}
		if number == publishAd {
			_, err = manager.Publish(ctx, &wire.Publication{Ads: []string{string(ad)}})
		} else {
			_, err = manager.Invalidate(ctx, &wire.Invalidation{Queries: []string{string(ad)}})
		}
		if err != nil {
			return err
		}
	}
	return c.Done()
}
