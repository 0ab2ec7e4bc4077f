package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// storm plans the users' commands and the faults. Each seed leaves some kinds of fault out, since a fault
// that excuses a rerun would otherwise hide one that does not.
func (w *world) storm() {
	plan := func(times int, happen func()) {
		for range times {
			w.after(w.nature, w.upTo(stormLasts-w.now), happen)
		}
	}
	plan(8, w.submit)
	plan(pick(w, 0, 2, 4), w.submitParallel)
	plan(w.IntN(20), w.command)
	for _, fault := range []func(){
		w.crashSchedd, w.crashStartd, w.restartManager, w.breakConnection, w.delayMessages, w.flap, w.isolate, w.sleep,
	} {
		plan(pick(w, 0, 0, 1, 2, 5), fault)
	}
}

// outage returns how long a fault lasts. The leases lie among these lengths.
func (w *world) outage() time.Duration {
	return w.upTo(pick(w, 50*time.Millisecond, 3*time.Second, 15*time.Second, 40*time.Second, 150*time.Second))
}

func (w *world) crashSchedd() {
	if s := pick(w, w.schedds...); w.IntN(3) > 0 {
		s.doomed = true
	} else if !s.down {
		s.crash()
	}
}

func (w *world) crashStartd() {
	switch d := pick(w, w.startds...); {
	case d.down || d.wakes > w.now:
	case w.IntN(3) == 0:
		w.count("startd stopped", d.name)
		d.shutDown()
	default:
		w.count("startd crash", d.name)
		d.crash()
	}
}

func (w *world) restartManager() {
	if !w.manager.down {
		w.count("manager restart")
		w.kill(w.manager.host, w.outage(), w.manager.boot)
	}
}

// trouble returns a connection that is about to be of no use for some time, or nil.
func (w *world) trouble(what string, length time.Duration) *conn {
	if len(w.conns) == 0 {
		return nil
	}
	c := pick(w, w.conns...)
	w.count(what, c.client.host.name, c.server.host.name, length)
	w.oracle.apart(c.client.host, c.server.host, length)
	return c
}

func (w *world) breakConnection() {
	if c := w.trouble("connection broken", 0); c != nil {
		c.sever()
	}
}

// delayMessages holds up one direction, and may break the connection with the backlog under way.
func (w *world) delayMessages() {
	length := w.upTo(keepalive)
	if c := w.trouble("messages delayed", length); c != nil {
		if pick(w, c.client, c.server).stuck = w.now + length; w.IntN(2) == 0 {
			w.after(w.nature, w.upTo(length+1), c.sever)
		}
	}
}

// flap makes each new connection of a pair break in its first moments, or just before its Hello.
func (w *world) flap() {
	s, d, length := pick(w, w.schedds...), pick(w, w.startds...), w.upTo(30*time.Second)
	w.count("connection flapping", d.name, s.name, length)
	out := w.oracle.disturbed(s, d, length)
	out.flaps, out.deaf = w.now+length, w.IntN(2) == 0
	for _, c := range w.connsOf(d.host) {
		if c.server.host == s.host {
			c.sever()
		}
	}
}

func (w *world) hosts() []*host {
	hosts := []*host{w.manager.host}
	for _, s := range w.schedds {
		hosts = append(hosts, s.host)
	}
	for _, d := range w.startds {
		hosts = append(hosts, d.host)
	}
	return hosts
}

func (w *world) isolate() {
	h, length := pick(w, w.hosts()...), w.outage()
	w.count("partition", h.name, length)
	for _, other := range w.hosts() {
		if other != h && w.IntN(4) > 0 {
			w.partition(h, other, length)
			w.oracle.apart(h, other, length)
		}
	}
}

func (w *world) sleep() {
	d, length := pick(w, w.startds[1:]...), w.outage() // the first would take its schedd along
	if d.down || d.wakes > w.now {
		return
	}
	w.count("startd sleep", d.name, length)
	w.suspend(d.host, length)
	d.fleeting = w.IntN(2) == 0
	for _, other := range w.hosts() {
		w.partition(d.host, other, length)
		w.oracle.apart(d.host, other, length)
	}
	w.oracle.each(d, func(p *process) { p.frozen = d.wakes + noticesSleepWithin })
}

func (w *world) submit() {
	s := pick(w, w.schedds...)
	if s.down {
		return
	}
	s.lastCluster++
	cpus := pick(w, 1, 1, 1, 1, 1, 2, 2, tooManyCores)
	admission, err := queue.Admit(s.site, w.wall(), pick(w, "ann", "bob"), s.lastCluster, job.Packed(fmt.Sprintf(`JobUniverse = 5
Cmd = "/bin/work"
Iwd = "/home"
UserLog = "/home/log"
Requirements = true
RequestCpus = %d
RequestMemory = %d
JobLeaseDuration = %d
LeaveJobInQueue = %s
Shuns = %q
DAGRunId = %q
`, cpus, pick(w, 500, 900, 2000), pick(w, 4, 20, 100, 100, 300, 2400),
		pick(w, "false", "false", "false", "true", "time() - EnteredCurrentStatus < 30"), pick(w, "", "", "node1", "node2"), pick(w, "", "run"))))
	must(err)
	s.do(func() {
		for range 1 + w.IntN(4) {
			terms := w.terms()
			j, err := admission.Next(job.Packed(fmt.Sprintf("JobStatus = %d\n%s", pick(w, 1, 1, 1, 1, 1, 1, 1, 5), terms.attributes())))
			must(err)
			s.turn.staged, s.turn.events = append(s.turn.staged, j), append(s.turn.events, admission.Announcement(j))
			s.turn.replies = append(s.turn.replies, func() { w.oracle.submitted(s, j, terms) })
			s.queue.Enter(queue.Record{Job: j})
		}
	})
}

// command does a few things to one job in quick succession, so that some find the last still under way.
func (w *world) command() {
	s := pick(w, w.schedds...)
	if len(s.disk.jobs) == 0 {
		return
	}
	id, delay := pick(w, s.stored()...), time.Duration(0)
	for _, verb := range pick(w,
		[]wire.Verb{wire.Verb_HOLD, wire.Verb_RELEASE}, []wire.Verb{wire.Verb_HOLD, wire.Verb_RELEASE, wire.Verb_HOLD},
		[]wire.Verb{wire.Verb_HOLD, wire.Verb_REMOVE}, []wire.Verb{wire.Verb_REMOVE, wire.Verb_FORCE_REMOVE},
		[]wire.Verb{wire.Verb_REMOVE, wire.Verb_RELEASE}, []wire.Verb{wire.Verb_RELEASE, wire.Verb_FORCE_REMOVE},
		[]wire.Verb{wire.Verb_EDIT, wire.Verb_EDIT}, []wire.Verb{wire.Verb_EDIT, wire.Verb_HOLD, wire.Verb_EDIT, wire.Verb_RELEASE},
		[]wire.Verb{wire.Verb_VACATE, wire.Verb_VACATE_FAST}, []wire.Verb{wire.Verb_VACATE, wire.Verb_HOLD, wire.Verb_RELEASE},
		[]wire.Verb{wire.Verb_SUSPEND, wire.Verb_CONTINUE, wire.Verb_SUSPEND}, []wire.Verb{wire.Verb_SUSPEND, wire.Verb_EDIT, wire.Verb_CONTINUE},
		[]wire.Verb{wire.Verb_SUSPEND, wire.Verb_VACATE, wire.Verb_CONTINUE}, []wire.Verb{wire.Verb_SUSPEND, wire.Verb_HOLD, wire.Verb_RELEASE},
	) {
		request := &wire.Action{Verb: verb}
		if verb == wire.Verb_EDIT {
			request.Set = fmt.Sprintf("%s = %d\n", pick(w, "JobPrio", "JobLeaseDuration", "RequestMemory"), pick(w, 5, 150, 1500))
		}
		w.after(w.nature, delay, func() { s.act(id, request) })
		delay += w.upTo(pick(w, 5*time.Millisecond, time.Second, 20*time.Second))
	}
}

func (s *schedd) act(id job.ID, request *wire.Action) {
	if s.down {
		return
	}
	action, err := s.site.NewAction(request, "ann", false)
	must(err)
	s.do(func() {
		selection := queue.Selection{IDs: []job.ID{id}}
		for _, j := range s.queue.Snapshot(selection, 0) {
			if s.queue.Act(s.wall(), j, selection, action) == wire.ActionResult_DONE {
				s.turn.replies = append(s.turn.replies, func() { s.oracle.acted(s, j, request) })
			}
		}
	})
}

// unblockJobs does what users must for the queue to empty.
func (w *world) unblockJobs() {
	for _, s := range w.schedds {
		for _, id := range s.stored() {
			switch j := s.disk.jobs[id].Job; {
			case j.Cluster.IsParallel() && job.Of(j).Int("RequestMemory") > memoryPerCore:
				s.act(id, &wire.Action{Verb: wire.Verb_EDIT, Set: "RequestMemory = 500\n"})
			case j.Status == job.Held:
				s.act(id, &wire.Action{Verb: wire.Verb_RELEASE})
			case j.Status == job.Suspended:
				if slices.ContainsFunc(w.oracle.alive, func(p *process) bool { return p.fate.jobKey == jobKey{s, id} && p.still }) {
					s.act(id, &wire.Action{Verb: wire.Verb_CONTINUE})
				}
			case job.Of(j).Int("RequestCpus") == tooManyCores && !j.Status.Ended():
				s.act(id, &wire.Action{Verb: wire.Verb_REMOVE})
			case j.Status.Ended() && j.Cluster.Ad().Get("LeaveJobInQueue").String() == "true":
				s.act(id, &wire.Action{Verb: wire.Verb_EDIT, Set: "LeaveJobInQueue = false\n"})
			}
		}
	}
}
