// Package ask gathers, from a pool and from the asker's own files, the facts that package why explains.
package ask

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// managerPatience bounds the wait for the next machine. Without them, the answer says what the schedd knows.
	managerPatience = 10 * time.Second
	// maxPairs bounds the work on a cluster: its idle lots times the pool's machines.
	maxPairs = 500_000
)

// An Asker explains the jobs of one schedd. It lists the pool's machines once, when they are first needed.
type Asker struct {
	// Brief leaves out the jobs that are ahead in line, for a caller who asks about many.
	Brief bool

	pool     *pool.Pool
	machines *why.Pool
	depth    int // of the sub-DAG that is being explained
}

// NewAsker returns an asker that uses a pool, which stays the caller's to close.
func NewAsker(p *pool.Pool) *Asker { return &Asker{pool: p} }

// Use has the asker take these for the pool's machines.
func (a *Asker) Use(machines why.Pool) { a.machines = &machines }

// Machines returns the pool's machines, or why they are not known.
func (a *Asker) Machines(ctx context.Context) why.Pool {
	if a.machines != nil {
		return *a.machines
	}
	a.machines = &why.Pool{}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(managerPatience, cancel)
	defer silence.Stop()
	for slot, err := range a.pool.Slots(ctx, pool.Query{Selection: pool.Selection{Constraint: classad.MustParse(why.Undivided)}}) {
		switch {
		case ctx.Err() != nil:
			*a.machines = why.Pool{Trouble: "the pool's manager does not answer"}
		case err != nil:
			*a.machines = why.Pool{Trouble: err.Error()}
		default:
			silence.Reset(managerPatience)
			a.machines.Machines = append(a.machines.Machines, why.NewMachine(slot))
		}
	}
	if a.machines.Trouble == "" {
		a.machines.Fleets, _ = a.pool.Fleets(ctx) // the machines alone still explain much
	}
	return *a.machines
}

// An Answer is the jobs of an id by cause, the commonest first. For an id with no jobs, its one group says so.
type Answer struct {
	Groups []Group
	Total  int64

	States     [job.Suspended + 1]int64 // at 0, those that are not made yet
	Unexamined int64
}

// A Group is jobs that have the same cause, with the explanation of one of them.
type Group struct {
	why.Explanation
	Count int64
	ids   []job.ID // some of them
}

// Examples returns the first few of the jobs.
func (g Group) Examples() []job.ID {
	const most = 5
	return slices.SortedFunc(slices.Values(g.ids), job.ID.Compare)[:min(len(g.ids), most)]
}

// Ask explains a job or a cluster.
func (a *Asker) Ask(ctx context.Context, id job.ID) (Answer, error) {
	lots, closing, err := a.pool.Explain(ctx, id, a.Brief)
	if err != nil {
		return Answer{}, err
	}
	if len(lots) == 0 {
		return Answer{Groups: []Group{{Explanation: why.Absent(id, closing.GetLatestCluster(), closing.GetClusterSize())}}}, nil
	}
	answer, pairs, queued := Answer{Total: closing.GetCount(), Unexamined: closing.GetCount()}, 0, closing.GetCount()
	for _, lot := range lots {
		if !lot.Standing.GetInHistory() {
			queued += lot.Count
		}
	}
	for _, lot := range lots {
		facts, err := a.facts(ctx, lot)
		if err != nil {
			return answer, err
		}
		answer.Total += lot.Count
		if pairs > maxPairs && len(facts.Pool.Machines) > 0 {
			answer.Unexamined += lot.Count
			continue
		}
		ids := facts.Alike
		pairs += len(facts.Pool.Machines)
		if lot.Count == queued && lot.Count > 1 {
			facts.Alike = []job.ID{{Cluster: id.Cluster, Proc: job.AllProcs}}
		} else if lot.Count > int64(len(ids)) {
			facts.Alike = nil
		}
		answer.add(facts, Group{a.explain(ctx, facts), lot.Count, ids})
	}
	slices.SortStableFunc(answer.Groups, func(a, b Group) int { return cmp.Compare(b.Count, a.Count) })
	return answer, nil
}

func (a *Asker) facts(ctx context.Context, lot *wire.Lot) (why.Facts, error) {
	ad, err := job.Packed(lot.Job).Unpack(nil)
	if err != nil {
		return why.Facts{}, err
	}
	facts, has := why.Facts{Job: ad, Standing: lot.Standing, Flags: a.pool.Flags()}, job.Of(ad)
	for _, key := range lot.Ids {
		facts.Alike = append(facts.Alike, job.FromKey(key))
	}
	seeksMachine := job.Status(has.Int("JobStatus")) == job.Idle && has.SeeksSlots() && !lot.Standing.GetLatent()
	if seeksMachine && !lot.Standing.GetUnmanaged() || job.HoldCode(has.Int("HoldReasonCode")) == job.HoldOutOfResources {
		facts.Pool = a.Machines(ctx)
	}
	facts.ID, facts.Now = facts.Alike[0], time.Now()
	return facts, nil
}

func (a *Answer) add(facts why.Facts, group Group) {
	if facts.Standing.GetLatent() {
		a.States[0] += group.Count
	} else {
		a.States[min(job.Status(job.Of(facts.Job).Int("JobStatus")), job.Suspended)] += group.Count
	}
	at := slices.IndexFunc(a.Groups, func(other Group) bool { return other.Cause == group.Cause })
	if at < 0 {
		a.Groups = append(a.Groups, group)
		return
	}
	a.Groups[at].Count, a.Groups[at].ids = a.Groups[at].Count+group.Count, append(a.Groups[at].ids, group.ids...)
}
