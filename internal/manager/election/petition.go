package election

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
)

// A Petition tells a leader that some machines reach a standby, and cannot reach it.
type Petition struct {
	Epoch    int64 // the leader's
	From     string
	Machines int
	// Ordinary says that not all of those are candidates.
	Ordinary bool
}

func (c *Candidacy) petitions() string { return c.prefix + "/petitions" }

// Petition replaces this candidate's last one. It goes with the candidacy.
func (c *Candidacy) Petition(ctx context.Context, petition Petition) error {
	value, err := json.Marshal(petition)
	if err == nil {
		_, _, err = c.client.Txn(ctx, nil, etcd.Put(fmt.Sprintf("%s/%x", c.petitions(), c.lease), value, c.lease))
	}
	return err
}

// Petitions yields each new one that is meant for this candidate, until the candidacy ends.
func (c *Candidacy) Petitions(yield func(Petition) bool) {
	for seen := int64(0); c.ctx.Err() == nil; {
		entries, revision, err := c.client.Get(c.ctx, etcd.Below(c.petitions()))
		if err == nil {
			for _, entry := range entries {
				var petition Petition
				if entry.Modified > seen && json.Unmarshal(entry.Value, &petition) == nil && petition.Epoch == c.Epoch && !yield(petition) {
					return
				}
			}
			seen, err = revision, c.client.AwaitChange(c.ctx, etcd.Below(c.petitions()), revision)
		}
		if err != nil {
			flow.Pause(c.ctx, retryPause)
		}
	}
}
