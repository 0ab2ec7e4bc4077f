package negotiator

import (
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// A Holding is a static or partitionable slot, as it would be with no claims, and the claims on it that have not been recalled.
type Holding struct {
	*Offer
	Claims []Claim
}

// A Claim is one slot that a user's schedd keeps feeding.
type Claim struct {
	Slot, User string
	Cpus       int64
}

// Recall returns, by machine, the slots that should come back when their jobs end, given a cycle's grants.
//
// A schedd keeps a claim for as long as it has jobs for it, so someone who arrives at a full pool would
// otherwise wait for ever. All the claims of a user who is ahead are recalled, since nobody knows which
// will be free first. No job is disturbed, and the next cycle gives back those that were theirs by right.
func Recall(snapshot Snapshot, grants []Grant, holdings []Holding) map[string][]string {
	inUse, granted := maps.Clone(snapshot.InUse), map[*Request]int64{}
	if inUse == nil {
		inUse = map[string]int64{}
	}
	for _, grant := range grants {
		inUse[grant.Request.User] += grant.Takes.Cpus
		granted[grant.Request] += grant.Count
	}
	waiting := map[string][]*Request{}
	for _, request := range snapshot.Requests {
		if granted[request] < request.Wanted {
			waiting[request.User] = append(waiting[request.User], request)
		}
	}
	recalls := map[string][]string{}
	for _, holding := range holdings {
		suits := map[string]bool{} // whether a waiting user has a job for this machine, once that has been asked
		wants := func(user string) bool {
			if _, known := suits[user]; !known {
				suits[user] = slices.ContainsFunc(waiting[user], func(request *Request) bool {
					return holding.opens(request) && match.Fits(request.Ad, holding.Ad, snapshot.Now)
				})
			}
			return suits[user]
		}
		for _, claim := range holding.Claims {
			for user := range waiting {
				// With nothing at all, a user gets a turn even at a pool's only slot.
				if behind := inUse[user] == 0 || inUse[user]+claim.Cpus < inUse[claim.User]; user != claim.User && behind && wants(user) {
					recalls[holding.Machine] = append(recalls[holding.Machine], claim.Slot)
					break
				}
			}
		}
	}
	return recalls
}
