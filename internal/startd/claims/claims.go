// Package claims is the startd's half of its protocol with a schedd, as a state machine that touches no
// disk, clock or network. The schedd's half is package queue.
//
// A [Book] holds all that a machine has for one schedd. Its methods take what has happened, and
// [Book.Take] returns what to do about it. A run's result stays in the book until the schedd has
// acknowledged it, and each new connection restates whatever the last may have dropped.
package claims

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Moment is a reading of both clocks. Leases run on Up, which never jumps and counts time asleep.
type Moment struct {
	Wall time.Time
	Up   time.Duration
}

// A Book is not safe for concurrent use, and nor is the machine that several books share.
type Book struct {
	machine  *slots.Machine
	schedd   string
	Worklife time.Duration // of a claim; negative for no limit
	claims   map[uint64]*claim
	runs     map[runKey]*Run
	closing  bool
	// Unbounded is set for the starter, which runs whatever it is sent, with no claim made first.
	Unbounded bool

	connected bool
	local     bool            // to a schedd on this machine, which would see the connection close at the same moment
	answered  bool            // the schedd has taken note of this connection
	told      job.Packed      // the machine's ad, as the schedd has it
	unbrought []*wire.Granted // for the next connection
	renewed   time.Duration   // the latest moment at which the schedd is known to have counted on this book
	pinged    time.Duration
	due       time.Duration // of the next look at the leases, or 0

	effects Effects
}

// Effects is what has been decided since the last [Book.Take].
type Effects struct {
	Reports []*wire.Report // for the current connection
	Launch  []*Run         // each must be answered by [Book.Finish]
	Stop    []Stop
	Steer   []Steer
	// The manager should hear of the slots: at once if resources came or went, or else when it suits.
	Resized, Changed bool
}

// A Stop says to end a run that was launched.
type Stop struct {
	Run     *Run
	Now     bool          // without asking the job first
	Why     string        // "" if the schedd knows
	Status  job.Status    // that the job is stopped for, or 0
	Code    job.HoldCode  // the VacateReasonCode that goes with Why
	Failure *wire.Failure // if the machine wants the job held
}

// A Steer changes a run that goes on: it gives its job's ad anew or, with none, says whether its processes are to stand still.
type Steer struct {
	Run    *Run
	Job    *classad.Ad
	Frozen bool
	Cue    wire.Cue_Stage // or, unless this is 0, how far its parallel job has come
}

type claim struct {
	*slots.Claim
	run     *Run
	cluster *classad.Ad   // of its latest run
	offered time.Duration // when the schedd was last told that it is free
}

// A Run is one try of a job. Its exported fields never change.
type Run struct {
	ID        *wire.RunId
	Job, Slot *classad.Ad
	Claim     uint64
	User      string // as the manager vouched for it

	claim    *claim // nil once it has finished
	cluster  *classad.Ad
	lease    time.Duration
	offered  time.Duration
	expired  bool
	ready    *wire.Report
	started  *wire.Report
	stalled  *wire.Report
	frozen   *wire.Report
	finished *wire.Report
}

type runKey struct {
	job     int64
	attempt int32
	node    int32
}

func keyOf(id *wire.RunId) runKey { return runKey{id.GetJob(), id.GetAttempt(), id.GetNode()} }

// New returns a book with no claims and no connection.
func New(machine *slots.Machine, schedd string, worklife time.Duration) *Book {
	return &Book{machine: machine, schedd: schedd, Worklife: worklife, claims: map[uint64]*claim{}, runs: map[runKey]*Run{}}
}

// Take returns the effects so far and starts afresh.
func (b *Book) Take() Effects {
	effects := b.effects
	b.effects = Effects{}
	return effects
}

// Empty reports whether there is no run, and no result, that the schedd has to hear of.
func (b *Book) Empty() bool { return len(b.runs) == 0 }

func (b *Book) sortedRuns() []*Run {
	return slices.SortedFunc(maps.Values(b.runs), func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.ID.GetJob(), b.ID.GetJob()), cmp.Compare(a.ID.GetAttempt(), b.ID.GetAttempt()), cmp.Compare(a.ID.GetNode(), b.ID.GetNode()))
	})
}

// Tell sends a report that may be lost with its connection.
func (b *Book) Tell(report *wire.Report) {
	if b.connected && report != nil {
		b.effects.Reports = append(b.effects.Reports, report)
	}
}

// Describe tells the schedd of the machine's ad, if that has changed.
func (b *Book) Describe() {
	if ad := b.machine.Ad(); ad != b.told {
		b.told = ad
		b.Tell(&wire.Report{Report: &wire.Report_Machine{Machine: string(ad)}})
	}
}

// maxStalledPerUser bounds the runs that one user's hung files can pile up on a machine.
const maxStalledPerUser = 32

// Grant carves as many of a grant's claims as the machine still agrees to. The schedd hears even of none,
// so that it can ask again.
func (b *Book) Grant(now Moment, grant *wire.Grant) {
	granted := &wire.Granted{Grant: grant.Id, Kind: grant.Kind, Share: grant.Share}
	jobAd, err := job.Packed(grant.Job).Unpack(nil)
	welcome := err == nil && !b.closing && b.machine.LentBy(grant.User) < maxStalledPerUser
	for welcome && int64(len(granted.Claims)) < grant.Count {
		carved := b.machine.Carve(now.Wall, max(int(grant.Slot), 1), jobAd, grant.User, b.schedd)
		if carved == nil {
			break
		}
		b.machine.Stipulate(carved, job.Packed(grant.Terms))
		b.claims[carved.ID] = &claim{Claim: carved, offered: now.Up}
		granted.Claims = append(granted.Claims, carved.Message())
	}
	b.effects.Resized = true
	if b.Describe(); !b.connected {
		b.unbrought = append(b.unbrought, granted)
	}
	b.Tell(&wire.Report{Report: &wire.Report_Granted{Granted: granted}})
}

// Connected opens a connection, to a schedd that is on this machine or not.
func (b *Book) Connected(now Moment, local bool) {
	b.connected, b.local, b.told = true, local, b.machine.Ad()
	hello := &wire.Hello{Name: b.machine.Name(), Machine: string(b.machine.Ad())}
	b.Tell(&wire.Report{Report: &wire.Report_Hello{Hello: hello}})
	for _, r := range b.sortedRuns() {
		held := &wire.HeldRun{Run: r.ID}
		if r.claim != nil {
			held.Claim, hello.Claims = r.Claim, append(hello.Claims, r.claim.Message())
		}
		hello.Runs = append(hello.Runs, held)
		b.Tell(r.ready)
		b.Tell(r.started)
		b.Tell(r.frozen)
		b.Tell(cmp.Or(r.finished, r.stalled))
	}
	b.ping(now)
	for _, granted := range b.unbrought {
		for _, c := range granted.Claims {
			b.claims[c.Id].offered = now.Up
		}
		b.Tell(&wire.Report{Report: &wire.Report_Granted{Granted: granted}})
	}
	b.unbrought = nil
}

// Lost ends a connection, or a try at one. Claims that run nothing go back to the machine.
func (b *Book) Lost(now Moment) {
	if b.answered && b.local {
		b.renewed = now.Up - localDelay
	}
	b.connected, b.answered, b.unbrought, b.effects.Reports = false, false, nil, nil
	for _, c := range b.claims {
		if c.run == nil {
			b.release(now, c)
		}
	}
}

// Close stops every run and takes no more.
func (b *Book) Close(why string) {
	b.closing = true
	for _, r := range b.sortedRuns() {
		b.stop(Stop{Run: r, Why: why, Code: job.VacateShutdown})
	}
}

func (b *Book) release(now Moment, c *claim) {
	delete(b.claims, c.ID)
	b.machine.Release(now.Wall, c.Claim)
	b.effects.Resized = true
}

// Obey takes an order from the current connection. After an error, that should end.
func (b *Book) Obey(now Moment, order *wire.Order) error {
	switch order := order.Order.(type) {
	case *wire.Order_Start:
		if err := b.start(now, order.Start); err != nil {
			return fmt.Errorf("start job %v: %w", job.FromKey(order.Start.Run.GetJob()), err)
		}
	case *wire.Order_Stop:
		b.stop(Stop{Run: b.runs[keyOf(order.Stop.Run)], Now: order.Stop.Now, Status: job.Status(order.Stop.Status)})
	case *wire.Order_Freeze:
		if r := b.runs[keyOf(order.Freeze.Run)]; r != nil && r.claim != nil {
			b.effects.Steer = append(b.effects.Steer, Steer{Run: r, Frozen: order.Freeze.Frozen})
		}
	case *wire.Order_Update:
		if r := b.runs[keyOf(order.Update.Run)]; r != nil && r.claim != nil {
			ad, err := job.Packed(order.Update.Own).Unpack(r.cluster)
			if err != nil {
				return err
			}
			b.effects.Steer = append(b.effects.Steer, Steer{Run: r, Job: ad})
		}
	case *wire.Order_Cue:
		if r := b.runs[keyOf(order.Cue.Run)]; r != nil && r.claim != nil && order.Cue.Stage > 0 {
			b.effects.Steer = append(b.effects.Steer, Steer{Run: r, Cue: order.Cue.Stage})
		}
	case *wire.Order_Ack:
		if r := b.runs[keyOf(order.Ack)]; r != nil && r.finished != nil {
			delete(b.runs, keyOf(order.Ack))
		}
	case *wire.Order_Release:
		if c := b.claims[order.Release]; c != nil && c.run == nil {
			b.release(now, c)
		}
	case *wire.Order_Pong:
		b.expire(now) // a lease that ended while the machine slept is past renewing
		b.renewed, b.answered = max(b.renewed, min(time.Duration(order.Pong), b.pinged)), true
	}
	return nil
}

func (b *Book) start(now Moment, order *wire.Start) (err error) {
	c := b.claims[order.Claim]
	if b.Unbounded {
		user := job.Of(job.Packed(order.Cluster)).Text("User")
		c = &claim{Claim: b.machine.Annex(now.Wall, user, b.schedd), offered: now.Up}
		b.claims[c.ID], c.Recalled = c, true
	}
	if order.Run == nil || c == nil || c.run != nil || b.runs[keyOf(order.Run)] != nil {
		return errors.New("the claim is not free")
	}
	if order.Cluster != "" {
		if c.cluster, err = job.Packed(order.Cluster).Unpack(nil); err != nil {
			return err
		}
	}
	ad, err := job.Packed(order.Own).Unpack(c.cluster)
	if err != nil {
		return err
	}
	r := &Run{ID: order.Run, Job: ad, Slot: c.Ad, Claim: c.ID, User: c.User, claim: c, cluster: c.cluster, lease: job.Lease(ad), offered: c.offered}
	b.runs[keyOf(r.ID)], c.run = r, r
	// Only the machine's own policy is checked again: being started has changed the job's ad.
	accepts := c.Open() && job.Attributes{My: c.Ad, Target: ad, Now: now.Wall}.Bool("Start", false)
	if b.closing || b.left(now, r) <= 0 || job.Of(ad).Text("User") != c.User || !accepts {
		c.Recalled = true
		b.Finish(now, r, &wire.Finished{Interruption: "The machine no longer accepts the job"})
		return nil
	}
	b.machine.Occupy(now.Wall, c.Claim, job.Of(ad))
	b.effects.Launch, b.effects.Changed = append(b.effects.Launch, r), true
	b.watch(now, r)
	return nil
}

func (b *Book) stop(stop Stop) {
	if stop.Run != nil && stop.Run.claim != nil {
		b.effects.Stop = append(b.effects.Stop, stop)
	}
}

// Ready notes that a node of a parallel job waits only for the others.
func (b *Book) Ready(r *Run) {
	r.ready = &wire.Report{Report: &wire.Report_Ready{Ready: r.ID}}
	b.Tell(r.ready)
}

// Started notes that a run's program has begun.
func (b *Book) Started(now Moment, r *Run, scratch string) {
	r.started = &wire.Report{Report: &wire.Report_Started{Started: &wire.Started{Run: r.ID, UnixTime: now.Wall.Unix(), Scratch: scratch}}}
	b.Tell(r.started)
}

// Frozen notes that a run's processes have been stopped, or continued.
func (b *Book) Frozen(r *Run, freeze *wire.Freeze) {
	freeze.Run, r.frozen = r.ID, &wire.Report{Report: &wire.Report_Frozen{Frozen: freeze}}
	b.Tell(r.frozen)
}

// Held returns the claim of a run that has not finished.
func (r *Run) Held() *slots.Claim { return r.claim.Claim }

// Stalled notes that a run is stuck on its user's files, and lets others have its slot meanwhile.
func (b *Book) Stalled(r *Run, why string) {
	r.stalled = &wire.Report{Report: &wire.Report_Stalled{Stalled: &wire.Stalled{Run: r.ID, Reason: why}}}
	b.Tell(r.stalled)
	// A node keeps it. To get it back it might have to wait for a node that waits for it.
	if r.ID.GetNode() == 0 {
		b.machine.Lend(r.claim.Claim)
		b.effects.Resized = true
	}
}

// Moving notes that a run that had stalled is getting on again, though it can still do without its slot.
func (b *Book) Moving(r *Run) {
	if r.stalled != nil {
		r.stalled = nil
		b.Tell(&wire.Report{Report: &wire.Report_Stalled{Stalled: &wire.Stalled{Run: r.ID}}})
	}
}

// Resumed notes that a run that had stalled needs its slot again. The machine may then be overdrawn.
func (b *Book) Resumed(r *Run) {
	b.Moving(r)
	b.machine.Reclaim(r.claim.Claim)
	b.effects.Resized = true
}

// Finish takes the result of a run whose processes are gone. With ClaimEnded set, its claim ends in any case.
func (b *Book) Finish(now Moment, r *Run, finished *wire.Finished) {
	c := r.claim
	c.run, r.claim, c.offered = nil, nil, now.Up
	old := b.Worklife >= 0 && c.Age(now.Wall) >= b.Worklife
	if finished.ClaimEnded || c.Recalled || c.Outdated || !c.Open() || c.Lent || old || b.closing || !b.connected || b.machine.Overdrawn() {
		finished.ClaimEnded = true
		b.release(now, c)
	} else {
		b.machine.Rest(now.Wall, c.Claim)
		b.effects.Changed = true
		b.Describe()
	}
	finished.Run, r.finished = r.ID, &wire.Report{Report: &wire.Report_Finished{Finished: finished}}
	b.Tell(r.finished)
}
