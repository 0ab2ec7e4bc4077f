package queue

import (
	"fmt"
	"iter"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A worker is a startd that is connected, or that has runs on record.
type worker struct {
	name  string
	host  string // the id of its pool, or "" for the schedd's own
	runs  map[job.ID]*run
	nodes map[attempt]*node // of parallel jobs

	// While it is connected:
	machine *classad.Ad
	busy    map[attempt]*claim   // no claim is ever idle: it gets a job at once, is parked, or goes back
	roots   map[job.Packed]*root // by how they differ from the machine

	// While it is not:
	lost   time.Time
	expiry time.Time // of its first lease to end
}

// An attempt names one run of a job.
type attempt struct {
	job    job.ID
	number int32
	node   int32 // for a node of a parallel job, one more than its number
}

func attemptOf(id *wire.RunId) attempt {
	return attempt{job.FromKey(id.GetJob()), id.GetAttempt(), id.GetNode()}
}

func (a attempt) message() *wire.RunId {
	return &wire.RunId{Job: a.job.Key(), Attempt: a.number, Node: a.node}
}

// A claim is the right to run one party's jobs in a slot, one after another.
type claim struct {
	id   uint64
	user string
	terms
	slot    *slot
	root    job.Packed // how its root slot differs from the machine
	cluster *Cluster   // whose ad the startd has, from the last run
}

// A slot is a claim's ad: how it differs from its machine's, over that. It never changes.
type slot struct {
	own     job.Lean
	machine *classad.Ad
}

func (s *slot) Lookup(name classad.Name) *classad.Expr {
	if expr := s.own.Lookup(name); expr != nil {
		return expr
	}
	return s.machine.Lookup(name)
}

func (s *slot) whole() *classad.Ad {
	ad, _ := s.own.Packed().Unpack(s.machine) // it has been parsed before
	return ad
}

// All lets an expression read the slot as a whole.
func (s *slot) All() iter.Seq2[string, *classad.Expr] { return s.whole().All() }

func (q *Queue) worker(name string) *worker {
	if q.workers[name] == nil {
		q.workers[name] = &worker{name: name, host: hostOf(name), runs: map[job.ID]*run{}, nodes: map[attempt]*node{}}
		q.absent[name] = q.workers[name]
	}
	q.shares.stale[name] = true // it is about to have a run, or a new connection
	return q.workers[name]
}

func (q *Queue) send(w *worker, order *wire.Order) {
	if w.machine == nil {
		return // whatever still matters is said again after its Hello
	}
	if q.effects.Orders == nil {
		q.effects.Orders = map[string][]*wire.Order{}
	}
	q.effects.Orders[w.name] = append(q.effects.Orders[w.name], order)
}

func (q *Queue) giveBack(w *worker, c *claim) {
	q.send(w, &wire.Order{Order: &wire.Order_Release{Release: c.id}})
}

// Connect starts a connection from a startd, in place of any earlier one. The queue knows it by the given name.
func (q *Queue) Connect(now time.Time, startd string, hello *wire.Hello) error {
	machine, err := job.Packed(hello.Machine).Unpack(nil)
	if err != nil {
		return fmt.Errorf("the ad of %s: %w", hello.Name, err)
	}
	claims, err := unpackClaims(hello.Claims, machine)
	if err != nil {
		return err
	}
	w := q.worker(startd)
	delete(q.effects.Orders, w.name) // they were meant for the old connection
	delete(q.absent, w.name)
	q.dropParked(w)
	q.describe(w, machine)
	w.busy = map[attempt]*claim{}
	byID := map[uint64]*claim{}
	for _, c := range claims {
		byID[c.id] = c
	}
	for _, held := range hello.Runs {
		w.busy[attemptOf(held.Run)] = byID[held.Claim]
		delete(byID, held.Claim)
	}
	q.reconcile(now, w, hello.Runs)
	for _, c := range claims {
		if byID[c.id] != nil {
			q.feed(now, w, c, nil)
		}
	}
	return nil
}

func (q *Queue) describe(w *worker, machine *classad.Ad) {
	w.machine, w.roots = machine, map[job.Packed]*root{}
	if w.name == wire.Starter {
		q.locals.urgent = true
	} else {
		q.Signify(match.FollowAll(machine).Target)
	}
}

func unpackClaims(messages []*wire.Claim, machine *classad.Ad) ([]*claim, error) {
	claims := make([]*claim, len(messages))
	for i, message := range messages {
		own, err := job.Packed(message.Slot).Lean()
		if err != nil {
			return nil, fmt.Errorf("the ad of a slot: %w", err)
		}
		ad := &slot{own, machine}
		claims[i] = &claim{id: message.Id, user: message.User, terms: termsOf(message, ad), slot: ad, root: job.Packed(message.Root)}
	}
	return claims, nil
}

// Report takes a message from a connected startd. After an error, the connection should end.
// Pings are not for the queue: whoever holds the connection answers them.
func (q *Queue) Report(now time.Time, startd string, report *wire.Report) error {
	w := q.workers[startd]
	if n := q.nodeOf(startd, subject(report)); n != nil {
		q.nodeReport(now, n, report)
		return nil
	}
	switch report := report.Report.(type) {
	case *wire.Report_Machine:
		machine, err := job.Packed(report.Machine).Unpack(nil)
		if err != nil {
			return fmt.Errorf("the ad of %s: %w", startd, err)
		}
		q.describe(w, machine)
	case *wire.Report_Granted:
		return q.granted(now, w, report.Granted)
	case *wire.Report_Started:
		if run := w.find(report.Started.Run); run != nil {
			q.started(now, run, report.Started)
		}
	case *wire.Report_Measured:
		if run := w.find(report.Measured.Run); run != nil {
			q.measured(now, run, report.Measured.Usage)
		}
	case *wire.Report_Stalled:
		if run := w.find(report.Stalled.Run); run != nil {
			q.stalled(now, run, report.Stalled.Reason)
		}
	case *wire.Report_Frozen:
		if run := w.find(report.Frozen.Run); run != nil {
			q.frozen(now, run, report.Frozen)
		}
	case *wire.Report_Finished:
		q.finished(now, w, report.Finished)
	}
	return nil
}

// find returns the run that a report is about, or nil if the queue has moved on without it.
func (w *worker) find(id *wire.RunId) *run {
	if wanted := attemptOf(id); w.runs[wanted.job] != nil && w.runs[wanted.job].attempt == wanted {
		return w.runs[wanted.job]
	}
	return nil
}

func (q *Queue) granted(now time.Time, w *worker, granted *wire.Granted) error {
	claims, err := unpackClaims(granted.Claims, w.machine)
	if err != nil {
		return err
	}
	for _, c := range claims {
		q.rootOf(w, c) // which may regroup the jobs
	}
	if granted.Share != nil && w.host == "" {
		q.gather(now, w, granted, claims)
		return nil
	}
	useful := q.seenFrom(w, q.kinds.byID[granted.Kind]) == nil // then nothing is wrong with the match: the jobs have gone
	for _, c := range claims {
		useful = q.feed(now, w, c, q.kinds.byID[granted.Kind]) || useful
	}
	q.settle(w, granted, useful)
	return nil
}

func (q *Queue) finished(now time.Time, w *worker, finished *wire.Finished) {
	run := w.find(finished.Run)
	wasStale, wasBusy := q.shares.stale[w.name], len(w.busy)
	if run != nil {
		q.endRun(now, run, finished)
	} else if n := q.nodeOf(w.name, finished.Run); n != nil {
		q.endNode(now, n, finished)
	}
	ended := attemptOf(finished.Run)
	q.send(w, &wire.Order{Order: &wire.Order_Ack{Ack: ended.message()}})
	c := w.busy[ended]
	delete(w.busy, ended)
	q.shares.stale[w.name] = true
	if c != nil && !finished.ClaimEnded && w.name != wire.Starter && !q.park(now, w, c) {
		q.feed(now, w, c, nil)
	}
	if run != nil && !wasStale && len(w.busy) == wasBusy { // the claim has its next job, so the manager's count stands
		delete(q.shares.stale, w.name)
	}
}

// feed starts a job on a free claim, or gives the claim back. A new claim names the kind it was made for.
func (q *Queue) feed(now time.Time, w *worker, c *claim, madeFor *kind) bool {
	if q.room() <= 0 {
		q.giveBack(w, c)
		return true // nothing is wrong with the match
	}
	if c.slot.machine != w.machine { // a job must be matched with, and told of, the machine as it is now
		c.slot = &slot{c.slot.own, w.machine}
	}
	granted := q.seenFrom(w, madeFor)
	if granted != nil {
		c.rank = c.welcomes(now, granted)
	}
	chosen := q.foremost(now, w, c)
	if chosen != nil && !suits(now, q.seenFrom(w, chosen), c) {
		q.rootOf(w, c).fit = 0
		chosen = nil // so that the manager can put the slot's resources to a better use
	}
	// The manager chose this machine by that kind's Rank, which a higher priority outweighs unless the machine disagrees.
	if granted != nil && granted.parts == nil && c.covers(now, granted) && match.Fits(granted.ad, c.slot, now) &&
		(chosen == nil || chosen.first().priority <= madeFor.first().priority || c.welcomes(now, q.seenFrom(w, chosen)) < c.rank) {
		chosen = madeFor
	}
	if chosen == nil || !q.start(now, w, c, chosen.first()) {
		q.giveBack(w, c)
	}
	return chosen != nil
}

// foremost returns the kind of the party's next job, among those that the claim's root slot could run.
// Only the manager can place a parallel job.
func (q *Queue) foremost(now time.Time, w *worker, c *claim) *kind {
	root := q.rootOf(w, c)
	backlog, runs := q.backlogFor(w, c), func(k *kind) bool {
		k = q.seenFrom(w, k)
		return k != nil && k.parts == nil && root.couldRun(now, k)
	}
	// A job that the machine ranks lower would only be evicted for one like that which the claim was made for.
	if c.rank > 0 {
		if k := backlog.foremost(func(k *kind) bool { return runs(k) && c.welcomes(now, q.seenFrom(w, k)) >= c.rank }); k != nil {
			return k
		}
	}
	return backlog.foremost(runs)
}

// suits reports whether a kind fits a claim and leaves no core, no custom resource, and less than half its memory, unused.
func suits(now time.Time, k *kind, c *claim) bool {
	if !c.covers(now, k) || !match.Fits(k.ad, c.slot, now) {
		return false
	}
	has, takes := match.Of(c.slot), match.Consumption(k.ad, c.slot, now)
	return takes.Cpus == has.Cpus && takes.Custom == has.Custom && 2*takes.Memory > has.Memory
}
