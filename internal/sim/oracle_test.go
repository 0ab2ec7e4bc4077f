package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	tooManyCores = 64
	// A fault keeps a pair apart for this much longer than it lasts: to be noticed, and for a new connection.
	recovery = keepalive + 3*time.Second
	// A lease was last renewed at most this long before a fault.
	renewedWithin      = 20 * time.Second
	noticesSleepWithin = 10*time.Second + killTakes
)

// The oracle knows what users were told, which faults happened and which processes exist. It takes no
// daemon's word for why a job ran again.
type oracle struct {
	*world
	fates     map[jobKey]*fate
	processes []*process
	alive     []*process // in the order of their launches
	outages   map[pair]*outage
}

type jobKey struct {
	schedd *schedd
	id     job.ID
}

// A fate is all that has become of one job.
type fate struct {
	jobKey
	held, removed, forced bool  // by its user
	interrupted           int32 // the latest run that a hold or a vacate was meant for
	vacated, suspended    int32 // the run that is to be, or 0
	submitted             time.Duration
	terms                 terms
	retried               int
	edits                 map[string]string
	processes             []*process
	log                   logState
	archived              *queue.Job
}

func (f *fate) String() string { return f.schedd.name + "#" + f.id.String() }

type pair struct {
	schedd *schedd
	startd *startd
}

// An outage is the latest unbroken time for which faults may have kept a pair apart.
type outage struct {
	from, until time.Duration
	flaps       time.Duration // until when new connections break
	deaf        bool          // before the schedd has heard anything on them
}

func newOracle(w *world) *oracle {
	return &oracle{world: w, fates: map[jobKey]*fate{}, outages: map[pair]*outage{}}
}

func (o *oracle) each(d *startd, visit func(*process)) {
	for _, p := range o.processes {
		if p.link.startd == d {
			visit(p)
		}
	}
}

func (o *oracle) apart(a, b *host, length time.Duration) {
	for _, s := range o.schedds {
		for _, d := range o.startds {
			if s.host == a && d.host == b || s.host == b && d.host == a {
				o.disturbed(s, d, length)
			}
		}
	}
}

func (o *oracle) disturbed(s *schedd, d *startd, length time.Duration) *outage {
	out := o.outages[pair{s, d}]
	if out == nil || out.until < o.now {
		out = &outage{from: o.now}
		o.outages[pair{s, d}] = out
	}
	out.until = max(out.until, o.now+length+recovery)
	o.each(d, o.excuseByLease)
	return out
}

func (o *oracle) flapping(s *schedd, d *startd) (flaps, deaf bool) {
	if out := o.outages[pair{s, d}]; out != nil && o.now < out.flaps {
		return true, out.deaf
	}
	return false, false
}

func (o *oracle) excuseByLease(p *process) {
	lease := time.Duration(job.Of(p.run.Job).Int("JobLeaseDuration")) * time.Second
	if out := o.outages[pair{p.link.schedd, p.link.startd}]; out != nil && o.now <= out.until {
		p.excused = p.excused || renewedWithin+out.until-out.from >= lease-lease/10
	}
}

func (o *oracle) submitted(s *schedd, j *queue.Job, t terms) {
	key, held := jobKey{s, j.ID()}, j.Status == job.Held
	require(o.fates[key] == nil, "%s gave out the id %v twice", s.name, key.id)
	o.fates[key] = &fate{
		jobKey: key, held: held, submitted: o.now, terms: t, edits: map[string]string{},
		log: logState{held: held, policed: t.holds || t.expires, parallel: j.Cluster.IsParallel()},
	}
	o.count("job submitted", o.fates[key])
}

func (o *oracle) acted(s *schedd, j *queue.Job, request *wire.Action) {
	if j.IsCompanion() && request.Verb == wire.Verb_EDIT {
		return
	}
	f, attempt := o.fates[jobKey{s, s.whole(j)}], int32(job.Of(j).Int("JobRunCount"))
	o.count("command "+strings.ToLower(request.Verb.String()), f, strings.TrimSpace(request.Set))
	switch request.Verb {
	case wire.Verb_HOLD:
		f.held = true
		f.interrupt(attempt)
	case wire.Verb_VACATE, wire.Verb_VACATE_FAST:
		f.vacated = attempt
		f.interrupt(attempt)
	case wire.Verb_SUSPEND:
		f.suspended = attempt
	case wire.Verb_CONTINUE:
		f.suspended = 0
	case wire.Verb_RELEASE:
		f.held = false
	case wire.Verb_REMOVE:
		f.held, f.removed = false, true
	case wire.Verb_FORCE_REMOVE:
		f.forced = true
	default:
		maps.Insert(f.edits, job.Packed(request.Set).All())
	}
}

// interrupt excuses the runs up to one.
func (f *fate) interrupt(attempt int32) {
	f.interrupted = attempt
	for _, p := range f.processes {
		p.excused = p.excused || p.run.ID.Attempt <= attempt
	}
}

// launched checks promise 3: nothing runs again without a cause.
func (o *oracle) launched(p *process) {
	f := o.fates[jobKey{p.link.schedd, job.FromKey(p.run.ID.Job)}]
	require(f != nil, "a job runs that was never committed")
	p.fate, p.code = f, int32(100+len(o.processes))
	o.count("run launched", p)
	for _, earlier := range f.processes {
		if earlier.run.ID.Attempt == p.run.ID.Attempt && earlier.run.ID.Node != p.run.ID.Node {
			continue
		}
		require(f.excuses(earlier), "promise 3: %v follows %v, which nothing should have ended", p, earlier)
		require(earlier.run.ID.Attempt < p.run.ID.Attempt, "promise 4: %v follows %v", p, earlier)
	}
	if len(f.processes) > len(f.nodesOf(p.run.ID.Attempt)) {
		o.count("rerun")
	}
	asks, slot := job.Of(p.run.Job), match.Of(p.run.Slot)
	require(asks.Int("RequestCpus") <= slot.Cpus && asks.Int("RequestMemory") <= slot.Memory, "%v does not fit its slot", p)
	p.excused = p.run.ID.Attempt <= f.interrupted // held while the order was under way
	p.excused = p.excused || p.run.ID.Attempt == 1 && (f.terms.holds || f.terms.vacates)
	o.excuseByLease(p)
	f.processes, o.processes, o.alive = append(f.processes, p), append(o.processes, p), append(o.alive, p)
}

// checkProcesses checks promise 4, and the machines' capacity.
func (o *oracle) checkProcesses() {
	o.alive = slices.DeleteFunc(o.alive, func(p *process) bool { return p.gone })
	for i, p := range o.alive {
		if f := p.fate; f.schedd.disk.jobs[f.id].Run.Worker == "" && !f.forced && o.now > p.frozen {
			require(false, "promise 4: %v goes on after its schedd has given it up", p)
		}
		var cpus, memory int64
		for _, other := range o.alive[i:] {
			if other != p && other.fate == p.fate && other.run.ID.Attempt != p.run.ID.Attempt && o.now > p.frozen {
				require(false, "promise 4: %v overlaps with %v", p, other)
			}
			if other.working && other.link.startd == p.link.startd {
				has := match.Of(other.run.Slot)
				cpus, memory = cpus+has.Cpus, memory+has.Memory
			}
		}
		if cpus > p.link.cpus || memory > p.link.cpus*memoryPerCore {
			require(false, "the runs on %s use %d cores and %d MiB", p.link.name, cpus, memory)
		}
	}
}

// committed checks promises 1 and 2 against what a schedd has on its disk.
func (o *oracle) committed(s *schedd, events []queue.Event, archived []*queue.Job) {
	for _, event := range events {
		f := o.fates[jobKey{s, job.ID{Cluster: event.Cluster, Proc: event.Proc}}]
		o.count(fmt.Sprintf("event %03d", event.Body.Type()), f)
		require(f.archived == nil && f.log.accept(event.Body.Type()), "promise 2: the log of %v has the events %v", f, f.log.types)
		f.checkEvent(event.Body)
	}
	for _, j := range archived {
		if j.IsCompanion() {
			require(o.fates[jobKey{s, s.whole(j)}].archived.Status == j.Status, "%s#%v leaves with another status than its job", s.name, j.ID())
			continue
		}
		f := o.fates[jobKey{s, j.ID()}]
		require(f.archived == nil, "promise 2: %v has two history records", f)
		require(f.log.ended && j.Status.Ended(), "promise 2: %v leaves with status %d and the events %v", f, j.Status, f.log.types)
		f.archived = j
		f.checkCommands(j)
	}
	inMemory := s.queue.Snapshot(queue.Selection{}, 0)
	companions := 0
	for _, j := range inMemory {
		if j.IsCompanion() {
			companions++
			s.checkCompanion(j)
			continue
		}
		f, stored := o.fates[jobKey{s, j.ID()}], s.disk.jobs[j.ID()]
		require(stored.Job != nil && stored.Job.Status == j.Status && stored.Job.Own == j.Own, "promise 1: a crash would change %v", f)
		require(f.archived == nil && !f.forced, "promise 2: %v should have left the queue", f)
		f.checkCommands(j)
		f.checkPolicy(j)
		if stored.Run.Worker == "" {
			require(f.log.ended == j.Status.Ended() && (f.log.ended || f.log.held == (j.Status == job.Held)) && !f.log.running,
				"promise 2: %v has status %d and the events %v", f, j.Status, f.log.types)
		}
	}
	expected := companions
	for _, f := range o.fates {
		if f.schedd == s && f.archived == nil {
			expected++
		}
	}
	require(len(inMemory) == expected && len(s.disk.jobs) == expected, "promise 1: %s has %d of its %d jobs", s.name, len(inMemory), expected)
}

func (f *fate) checkCommands(j *queue.Job) {
	has, expired := job.Of(j), j.Status == job.Removed && f.overdue() > 0
	require(expired || f.removed == (j.Status == job.Removed) && (!f.held || j.Status == job.Held), "promise 1: %v has status %d, against its user's word", f, j.Status)
	require(!j.Status.Active() || (j.Status == job.Suspended) == (int64(f.suspended) == has.Int("JobRunCount")), "promise 1: a suspension of %v, or its end, is lost", f)
	if code := job.HoldCode(has.Int("HoldReasonCode")); j.Status == job.Held && !f.held {
		require(code == job.HoldInputTransfer || code == job.HoldByJobPolicy, "promise 1: the release of %v is lost", f)
	}
	for name, want := range f.edits {
		got, _ := j.Own.Text(name)
		require(got == want, "promise 1: an edit of %v is lost", f)
	}
}

// A logState follows one job's events.
type logState struct {
	types                              []eventlog.Type
	running, disconnected, held, ended bool
	suspended                          bool
	parallel                           bool // some nodes go on while another is out of reach, or lost
	policed                            bool // a verdict may end its run, which logs no eviction
}

// accept reports whether an event may come next.
func (l *logState) accept(next eventlog.Type) (legal bool) {
	was := *l
	l.types = append(l.types, next)
	if l.parallel {
		was.disconnected = was.disconnected && (next == eventlog.TypeDisconnected || next == eventlog.TypeReconnected || next == eventlog.TypeReconnectFailed)
	}
	switch next {
	case eventlog.TypeSubmit:
		return len(was.types) == 0
	case eventlog.TypeExecute:
		l.running, l.suspended, legal = true, false, !was.running && !was.held
	case eventlog.TypeSuspended, eventlog.TypeUnsuspended:
		l.suspended = next == eventlog.TypeSuspended
		legal = was.running && !was.disconnected && l.suspended != was.suspended
	case eventlog.TypeImageSize:
		legal = was.running && !was.disconnected
	case eventlog.TypeDisconnected:
		l.disconnected, legal = true, was.running && !was.disconnected
	case eventlog.TypeReconnected:
		l.disconnected, legal = false, was.disconnected
	case eventlog.TypeReconnectFailed:
		l.running, l.disconnected, legal = l.parallel, false, was.disconnected
	case eventlog.TypeEvicted:
		l.running, l.disconnected, legal = false, false, !was.held
	case eventlog.TypeTerminated:
		l.running, l.ended, legal = false, true, was.running && !was.disconnected
	case eventlog.TypeAborted:
		l.running, l.ended, legal = false, true, !was.running || was.policed
	case eventlog.TypeHeld:
		l.running, l.disconnected, l.held, legal = false, false, true, !was.running || was.policed
	case eventlog.TypeReleased:
		l.held, legal = false, was.held
	default:
		legal = !was.held
	}
	return legal && len(was.types) > 0 && !was.ended
}

// unfinished names something that a healed pool has yet to do, or returns "".
func (o *oracle) unfinished() string {
	for _, s := range o.schedds {
		if ids := s.stored(); len(ids) > 0 {
			return fmt.Sprintf("%s#%v still has status %d", s.name, ids[0], s.disk.jobs[ids[0]].Job.Status)
		}
	}
	for _, d := range o.startds {
		if d.down || d.machine.Used() != (match.Resources{}) || d.uplink == nil || len(d.uplink.slots) != 1 {
			return d.name + " still has claims"
		}
		for _, l := range d.links {
			if !l.book.Empty() {
				return d.name + " still keeps a result"
			}
		}
	}
	return ""
}
