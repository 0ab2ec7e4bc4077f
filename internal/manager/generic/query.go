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
	Type string
	name string
	ad   *classad.Ad
}

// ReadQuery checks the ad that describes a query.
func ReadQuery(text job.Packed) (Query, error) {
	ad, err := text.Unpack(nil)
	if err != nil {
		return Query{}, err
	}
	q := Query{Type: cmp.Or(job.Of(ad).Text("TargetType"), wire.AnyAds), name: job.Of(ad).Text("Name"), ad: ad}
	switch {
	case isReserved(q.Type) && !strings.EqualFold(q.Type, wire.AnyAds):
		return q, fmt.Errorf("an ad whose MyType is %q lasts as long as its daemon; see condor_off", q.Type)
	case q.name == "" && ad.Get("Requirements") == nil:
		return q, errors.New("it needs a Name or Requirements")
	}
	return q, nil
}

// Picks reports whether the query means an ad.
func (q Query) Picks(ad *Ad) bool {
	if q.name != "" {
		return strings.EqualFold(q.name, ad.Name)
	}
	target, _ := ad.Packed.Unpack(nil) // Read has parsed it
	return classad.Env{My: q.ad, Target: target}.Eval(q.ad.Get("Requirements")).IsTrue()
}
