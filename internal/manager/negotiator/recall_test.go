package negotiator

import (
	"fmt"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/match"
)

func TestRecall(t *testing.T) {
	bob := request("bob", 2, 1, 1, "true", "0")
	avoiding := *bob
	avoiding.Avoid = map[string]bool{"node": true}
	for name, c := range map[string]struct {
		waiting       *Request
		anns, bobs    int64 // the cores that each has; ann's are on the machine
		granted, want int64
		serves        string
	}{
		"all of a leader's claims":      {waiting: bob, anns: 4, want: 4},
		"the only slot":                 {waiting: bob, anns: 1, want: 1},
		"two cores ahead":               {waiting: bob, anns: 4, bobs: 2, want: 4},
		"not if they would swap places": {waiting: bob, anns: 4, bobs: 3},
		"this cycle's grants count":     {waiting: bob, anns: 2, granted: 1},
		"not for someone satisfied":     {waiting: bob, anns: 4, granted: 2},
		"not for the holder":            {waiting: request("ann", 1, 1, 1, "true", "0"), anns: 4},
		"not for a misfit":              {waiting: request("bob", 1, 1, 1, "Fast", "0"), anns: 4},
		"not where it is avoided":       {waiting: &avoiding, anns: 4},
		"not on a private machine":      {waiting: bob, anns: 4, serves: "ann"},
	} {
		holding := Holding{Offer: offer("node", 4, 1, "true")}
		holding.Ad, holding.Serves = holding.Free.Over(holding.Ad), c.serves
		for i := range c.anns {
			holding.Claims = append(holding.Claims, Claim{Slot: fmt.Sprint("slot", i), User: "ann", Cpus: 1})
		}
		snapshot := Snapshot{Requests: []*Request{c.waiting}, InUse: map[string]int64{"ann": c.anns, "bob": c.bobs}}
		grants := []Grant{{Request: c.waiting, Count: c.granted, Takes: match.Resources{Cpus: c.granted}}}
		if got := Recall(snapshot, grants, []Holding{holding})["node"]; int64(len(got)) != c.want || snapshot.InUse["bob"] != c.bobs {
			t.Errorf("%s: recalled %v, want %d slots and the snapshot unchanged", name, got, c.want)
		}
	}
}
