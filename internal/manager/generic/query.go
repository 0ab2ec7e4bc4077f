package generic

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Query says which ads to invalidate: the one with its Name if it has one, and else those that meet its Requirements.
type Query struct {
	kind, name string
	ad         *classad.Ad
}

// ReadQuery checks the ad that describes a query.
func ReadQuery(text job.Packed) (Query, error) {
	ad, err := text.Unpack(nil)
	if err != nil {
		return Query{}, err
	}
	q := Query{kind: cmp.Or(job.Of(ad).Text("TargetType"), wire.AnyAds), name: job.Of(ad).Text("Name"), ad: ad}
	switch {
	case isReserved(q.kind) && !strings.EqualFold(q.kind, wire.AnyAds):
		return q, fmt.Errorf("an ad whose MyType is %q lasts as long as its daemon; see condor_off", q.kind)
	case q.name == "" && ad.Get("Requirements") == nil:
		return q, errors.New("it needs a Name or Requirements")
	}
	return q, nil
}

// An Index has ads by their names in lower case, and all of them under "".
type Index map[string][]*Ad

// IndexOf returns the index of some ads.
func IndexOf(ads []*Ad) Index {
	index := Index{"": ads}
	for _, ad := range ads {
		name := ad.key().name
		index[name] = append(index[name], ad)
	}
	return index
}

// Candidates returns the ads that a query could pick, so that many queries by name do not each look at every ad.
func (x Index) Candidates(q Query) []*Ad { return x[strings.ToLower(q.name)] }

// Picks reports whether the query means one of its candidates.
func (q Query) Picks(ad *Ad) bool {
	if ofType := ad.is(q.kind); !ofType || q.name != "" {
		return ofType
	}
	target, _ := ad.Packed.Unpack(nil) // Read has parsed it
	return classad.Env{My: q.ad, Target: target}.Eval(q.ad.Get("Requirements")).IsTrue()
}
