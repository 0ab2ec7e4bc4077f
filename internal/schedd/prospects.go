package schedd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A submit is warned if no machine could ever run one of its jobs. The check runs while the submit commits. It tries the
// machines that suited earlier jobs, and asks the manager only if none of those will do; so a warning rests on a fresh
// and complete list, and whatever goes wrong costs only the warning.

const (
	prospectPatience = 200 * time.Millisecond
	// prospectPause is how long a manager that was too slow is left alone.
	prospectPause = 10 * time.Second
	// gathering is how long other machines get to find a manager that has just started.
	gathering = 5 * time.Second
	// witnessLife is how long a machine is taken to be in the pool still.
	witnessLife  = time.Minute
	maxWitnesses = 32
	maxSample    = 128
)

type prospects struct {
	witnesses  atomic.Pointer[[]witness]
	quietUntil atomic.Int64 // in Unix nanoseconds
}

// A witness is a machine that could run some job.
type witness struct {
	*why.Machine
	seen time.Time
}

func (p *prospects) keepQuiet(pause time.Duration) {
	p.quietUntil.Store(time.Now().Add(pause).UnixNano())
}

// managerFound notes a new connection to the manager, which may be new itself.
func (s *schedd) managerFound() {
	if s.door.addresses() != nil { // otherwise the pool has no other machine
		s.prospects.keepQuiet(gathering)
	}
}

func (p *prospects) known(now time.Time) []witness {
	var all []witness
	if stored := p.witnesses.Load(); stored != nil {
		all = *stored
	}
	return slices.DeleteFunc(slices.Clone(all), func(w witness) bool { return now.Sub(w.seen) > witnessLife })
}

// A sample is jobs from all through a submit: all of a small one, and always the first and the last.
type sample struct {
	jobs          []*queue.Job
	last          *queue.Job
	seen, thinned int
	parts         []*queue.Job // all those of the first parallel job
}

func (s *sample) offer(j *queue.Job) {
	if j.Cluster.IsParallel() && (s.parts == nil || s.parts[0].Cluster == j.Cluster) {
		s.parts = append(s.parts, j)
	}
	if len(s.jobs) == maxSample {
		for i := range maxSample / 2 {
			s.jobs[i] = s.jobs[2*i]
		}
		s.jobs, s.thinned = s.jobs[:maxSample/2], s.thinned+1
	}
	if s.last = j; s.seen%(1<<s.thinned) == 0 {
		s.jobs, s.last = append(s.jobs, j), nil
	}
	s.seen++
}

func (s *sample) all() []*queue.Job {
	if s.last == nil {
		return s.jobs
	}
	return append(s.jobs, s.last)
}

// assess starts the check of a submit whose clusters are sealed. The function that it returns gives the warning, or "".
func (s *schedd) assess(ctx context.Context, taken sample) (warning func() string) {
	ctx, cancel := context.WithTimeout(ctx, prospectPatience)
	result := make(chan string, 1)
	go func() {
		defer cancel()
		warning := s.hopeless(ctx, taken.all())
		if warning == "" {
			warning = s.tooWide(ctx, taken.parts)
		}
		result <- warning
	}()
	return func() string {
		<-ctx.Done()
		select {
		case text := <-result:
			return text
		default:
			return ""
		}
	}
}

func (s *schedd) hopeless(ctx context.Context, jobs []*queue.Job) string {
	now := time.Now()
	witnesses := s.prospects.known(now)
	var doubtful []*classad.Ad
	for _, j := range jobs {
		if ctx.Err() != nil {
			break
		} else if r := s.inForce().site.Router; r != nil && r.MayWant(now, j) {
			continue
		}
		if ad := j.Whole(); why.SeeksMachine(ad, now) && !slices.ContainsFunc(witnesses, func(w witness) bool { return w.Could(ad, now) }) {
			doubtful = append(doubtful, ad)
		}
	}
	if len(doubtful) == 0 || ctx.Err() != nil || now.UnixNano() < s.prospects.quietUntil.Load() {
		return ""
	}
	var machines []*why.Machine
	complete := s.eachMachine(ctx, func(m *why.Machine) bool {
		before := len(doubtful)
		machines, doubtful = append(machines, m), slices.DeleteFunc(doubtful, func(ad *classad.Ad) bool {
			return ctx.Err() == nil && !m.Asleep() && (m.Could(ad, now) || job.AwaitsSelfTest(ad, m.Whole()))
		})
		if len(doubtful) < before {
			latest := append([]witness{{m, now}}, witnesses[:min(len(witnesses), maxWitnesses-1)]...)
			witnesses = latest
			s.prospects.witnesses.Store(&latest)
		}
		return len(doubtful) > 0 && ctx.Err() == nil
	})
	if !complete || len(machines) == 0 {
		return ""
	}
	outlook := s.flock.outlook()
	if doubtful = slices.DeleteFunc(doubtful, func(ad *classad.Ad) bool {
		return ctx.Err() != nil || slices.ContainsFunc(outlook.of(ctx, ad), why.Promising)
	}); len(doubtful) == 0 {
		return ""
	}
	facts := func(ad *classad.Ad) why.Facts {
		return why.Facts{Now: now, ID: job.Of(ad).ID(), Job: ad, Pool: why.Pool{Machines: machines}, Standing: &wire.Standing{Flock: outlook.of(ctx, ad)}}
	}
	for _, ad := range doubtful {
		if !slices.ContainsFunc(machines, func(m *why.Machine) bool { return ctx.Err() != nil || m.Asleep() && m.Could(ad, now) }) {
			return why.Warning(facts(ad))
		}
	}
	return why.SleepWarning(facts(doubtful[0]))
}

// tooWide returns a warning if a parallel job that is being submitted could not start even in an idle pool.
func (s *schedd) tooWide(ctx context.Context, parts []*queue.Job) (warning string) {
	now := time.Now()
	if len(parts) == 0 || !why.SeeksMachine(parts[0].Whole(), now) || now.UnixNano() < s.prospects.quietUntil.Load() {
		return ""
	}
	facts, described := why.Facts{Now: now, ID: parts[0].ID(), Job: parts[0].Whole()}, queue.WholeParts(parts)
	complete := s.eachMachine(ctx, func(m *why.Machine) (more bool) {
		facts.Pool.Machines = append(facts.Pool.Machines, m)
		// Trying at each power of two spares a large pool's listing, at twice the cost of trying once.
		seen := len(facts.Pool.Machines)
		return ctx.Err() == nil && (seen&(seen-1) != 0 || why.WidthWarning(facts, described) != "")
	})
	if !complete || len(facts.Pool.Machines) == 0 {
		return ""
	}
	return why.WidthWarning(facts, described)
}

// eachMachine visits the pool's machines for as long as more are wanted, and reports whether it got to the end.
func (s *schedd) eachMachine(ctx context.Context, visit func(*why.Machine) (more bool)) (complete bool) {
	if _, err := s.uplink.Manager(); err != nil {
		return false
	}
	err := listMachines(ctx, s.uplink, visit)
	if err != nil && !errors.Is(err, errEnough) {
		s.prospects.keepQuiet(prospectPause)
	}
	return err == nil
}

var errEnough = errors.New("no more machines are wanted")

func listMachines(ctx context.Context, uplink *daemon.Uplink, visit func(*why.Machine) (more bool)) error {
	manager, err := uplink.Manager()
	if err != nil {
		return err
	}
	stream, err := manager.Slots(ctx, &wire.Query{Selection: &wire.Selection{Constraint: why.Undivided}})
	var shared *classad.Ad
	for err == nil {
		var batch *wire.AdBatch
		batch, err = stream.Recv()
		for _, group := range batch.GetGroups() {
			if !group.Continued {
				if shared, err = job.Packed(group.Shared).Unpack(nil); err != nil {
					return err
				}
			}
			for _, own := range group.Own {
				if slot, err := job.Packed(own).Unpack(shared); err != nil || !visit(why.NewMachine(slot)) {
					return cmp.Or(err, errEnough)
				}
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
