package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	memoryPerCore = 1000
	killTakes     = 100 * time.Millisecond
)

// A startd drives a machine and its books as package startd does.
type startd struct {
	*world
	*host
	cpus   int64
	beside *schedd // on the same machine, if any

	machine   *slots.Machine
	links     map[*schedd]*link
	uplink    *advertiser
	lastGrant uint64
	resuming  *process
	stopping  bool
	fleeting  bool // it has slept, and will lose the network again as soon as a schedd has answered
}

type link struct {
	*startd
	schedd  *schedd
	book    *claims.Book
	runs    map[*claims.Run]*process
	session *session // nil while there is none
	due     time.Duration
}

// A process is what a startd does for a run.
type process struct {
	link    *link
	run     *claims.Run
	fate    *fate
	code    int32 // its exit status, which no other has
	working bool  // and so using its slot
	stopped bool
	gone    bool
	exited  bool // by itself
	counted bool // and the schedd has accepted that

	executing, still, toldStill bool
	staged                      bool
	cued                        wire.Cue_Stage

	excused bool          // something happened that allows its job to run again
	frozen  time.Duration // until when it may overlap with another
}

func (d *startd) moment() claims.Moment { return claims.Moment{Wall: d.wall(), Up: d.now} }

func (d *startd) boot() {
	var err error
	d.machine, err = slots.New(d.wall(), d.name, job.Packed(fmt.Sprintf(`Cpus = %d
Memory = %d
Disk = 1000
ConsumptionCpus = TARGET.RequestCpus
ConsumptionMemory = TARGET.RequestMemory
Start = TARGET.Shuns =!= %q
Requirements = Start && TARGET.RequestCpus <= Cpus && TARGET.RequestMemory <= Memory
`, d.cpus, d.cpus*memoryPerCore, d.name)))
	must(err)
	d.links, d.uplink, d.resuming, d.stopping = map[*schedd]*link{}, nil, nil, false
	d.callManager()
}

func (d *startd) crash() {
	d.oracle.each(d, func(p *process) { p.excused, p.gone = true, true })
	d.kill(d.host, d.outage(), d.boot)
}

func (d *startd) shutDown() {
	d.stopping = true
	for _, s := range d.schedds {
		if l := d.links[s]; l != nil {
			l.book.Close("The startd was stopped")
			l.act()
		}
	}
	d.oracle.each(d, func(p *process) { p.excused = true })
	d.after(d.host, d.upTo(7*time.Second), d.crash)
}

func (d *startd) callManager() {
	c := d.dial(d.host, d.manager.host, false)
	c.client.lost = func() { d.uplink = nil; d.after(d.host, time.Second, d.callManager) }
	d.uplink, d.lastGrant = &advertiser{conn: c, startd: d, slots: map[string]slot{}}, 0
	d.advertise(true)
}

func (d *startd) advertise(everything bool) {
	if uplink := d.uplink; uplink != nil && !uplink.broken {
		update := d.machine.Update(everything)
		update.Grant = d.lastGrant
		uplink.server.deliver(func() { d.manager.update(uplink, update) })
	}
}

func (d *startd) grant(s *schedd, grant *wire.Grant) {
	d.lastGrant = grant.Id
	l := d.linkTo(s)
	l.book.Grant(d.moment(), grant)
	l.act()
}

func (d *startd) linkTo(s *schedd) *link {
	if d.links[s] == nil {
		l := &link{startd: d, schedd: s, book: claims.New(d.machine, s.name, 2*time.Minute), runs: map[*claims.Run]*process{}}
		if d.links[s] = l; d.stopping {
			l.book.Close("")
		}
		l.call()
	}
	return d.links[s]
}

// nameAt returns the name by which a schedd knows the startd.
func (d *startd) nameAt(s *schedd) string {
	if d.beside == s {
		return wire.LocalStartd
	}
	return d.name
}

func (l *link) call() {
	c := &session{conn: l.dial(l.host, l.schedd.host, l.beside == l.schedd), link: l, startd: l.nameAt(l.schedd)}
	c.client.lost = func() {
		l.session = nil
		l.book.Lost(l.moment())
		if l.act(); l.book.Empty() {
			delete(l.links, l.schedd)
		} else {
			l.after(l.host, l.upTo(time.Second), l.call)
		}
	}
	c.server.deliver(func() { l.schedd.accept(c) })
	if flaps, _ := l.oracle.flapping(l.schedd, l.startd); flaps {
		l.after(l.nature, l.upTo(15*time.Millisecond), c.sever)
	}
}

func (l *link) connected(c *session) {
	if _, deaf := l.oracle.flapping(l.schedd, l.startd); deaf {
		c.sever()
	}
	l.session = c
	l.book.Connected(l.moment(), c.local)
	l.act()
}

func (l *link) obey(order *wire.Order) {
	must(l.book.Obey(l.moment(), order))
	l.act()
	if order.GetPong() != 0 && l.fleeting && !l.calm {
		length := l.outage()
		l.fleeting = false
		l.count("partition", l.name, l.schedd.name, length)
		l.partition(l.host, l.schedd.host, length)
		l.oracle.apart(l.host, l.schedd.host, length)
	}
}

func (l *link) act() {
	effects, c := l.book.Take(), l.session
	for _, report := range effects.Reports {
		c.server.deliver(func() { l.schedd.hear(c, report) })
	}
	for _, run := range effects.Launch {
		p := &process{link: l, run: run}
		l.runs[run] = p
		l.oracle.launched(p)
		p.then(50*time.Millisecond, p.stage)
	}
	for _, stop := range effects.Stop {
		l.runs[stop.Run].stop(stop)
	}
	for _, steer := range effects.Steer {
		if p := l.runs[steer.Run]; steer.Cue != wire.Cue_WAIT {
			p.cue(steer.Cue)
		} else if steer.Job == nil {
			p.toldStill = steer.Frozen
			p.then(50*time.Millisecond, p.freeze)
		}
	}
	if effects.Resized || effects.Changed {
		l.advertise(false)
	}
	if due := l.book.NextTick(); due != 0 && due != l.due {
		l.due = due
		l.after(l.host, due-l.now, func() {
			if l.due == due {
				l.due = 0
				l.book.Tick(l.moment())
				l.act()
			}
		})
	}
}

// then takes a process's next step within some time, unless it has been stopped by then.
func (p *process) then(within time.Duration, step func()) {
	p.link.after(p.link.host, p.link.upTo(within), func() {
		if !p.stopped && !p.gone {
			step()
			p.link.act()
		}
	})
}

func (p *process) stage() {
	switch l := p.link; {
	case l.mishap(10):
		l.count("run stalled", p)
		l.book.Stalled(p.run, "Its input is not moving")
		p.then(time.Minute, p.resume)
	case l.mishap(20):
		l.count("run failed", p)
		p.excused = true
		p.finish(&wire.Finished{Failure: &wire.Failure{Code: int32(job.HoldInputTransfer), Reason: "No input"}})
	case !p.awaitOthers():
		p.execute()
	}
}

// resume waits for room, which runs do one at a time.
func (p *process) resume() {
	l := p.link
	if p.awaitOthers() {
		l.book.Moving(p.run)
		return
	}
	if l.resuming == nil || l.resuming.gone {
		l.count("run resumed", p)
		l.resuming = p
		l.book.Resumed(p.run)
	}
	if l.resuming != p || l.machine.Overdrawn() {
		p.then(4*time.Second, p.resume)
		return
	}
	l.resuming = nil
	p.execute()
}

func (p *process) execute() {
	l := p.link
	p.working, p.executing = true, true
	l.book.Started(l.moment(), p.run, "/scratch")
	p.freeze()
	p.then(pick(l.world, 20*time.Millisecond, 10*time.Second, time.Minute, 3*time.Minute), p.end)
}

func (p *process) end() {
	l := p.link
	if p.still || p.awaitsOrder() {
		p.then(20*time.Second, p.end)
		return
	}
	exit := func() {
		p.exited = true
		p.finish(&wire.Finished{Exit: &wire.Exit{Code: p.code}})
	}
	p.executing = false
	l.book.Tell(&wire.Report{Report: &wire.Report_Measured{Measured: &wire.Measured{Run: p.run.ID, Usage: &wire.Usage{PeakMemoryKb: 2048}}}})
	if !l.mishap(15) {
		exit()
		return
	}
	l.count("run stalled", p)
	p.working = false
	l.book.Stalled(p.run, "Its output is not moving")
	p.then(time.Minute, exit)
}

func (p *process) stop(order claims.Stop) {
	l, takes := p.link, pick(p.link.world, killTakes, 30*time.Second)
	if p.stopped = true; order.Now {
		takes = killTakes
	}
	if order.Now && order.Why != "" {
		l.count("lease ran out on a startd", p)
	}
	l.after(l.host, l.upTo(takes), func() {
		if !p.gone {
			p.finish(&wire.Finished{Stopped: true, Interruption: order.Why, Exit: &wire.Exit{BySignal: true, Code: 9}})
			l.act()
		}
	})
}

func (p *process) finish(finished *wire.Finished) {
	l := p.link
	l.tell("%v ends", p)
	p.gone = true
	l.oracle.alive = slices.DeleteFunc(l.oracle.alive, func(other *process) bool { return other == p })
	delete(l.runs, p.run)
	l.book.Finish(l.moment(), p.run, finished)
}

func (p *process) String() string {
	return fmt.Sprintf("run %d.%d of %v on %s", p.run.ID.Attempt, p.run.ID.Node, p.fate, p.link.name)
}
