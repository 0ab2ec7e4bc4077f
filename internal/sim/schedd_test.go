package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A schedd drives a queue as package schedd does.
type schedd struct {
	*world
	*host
	site queue.Site
	disk disk

	queue          *queue.Queue
	turn           *turn // nil between turns
	workers        map[string]*session
	latest         map[string]int
	lastConnection int
	lastCluster    int
	uplink         *demander
	alarm          time.Time
	booted         time.Duration
	doomed         bool // to crash in its next commit
}

type disk struct {
	jobs        map[job.ID]queue.Record
	lastCluster int
}

// A turn is the commands that share one commit.
type turn struct {
	staged  []*queue.Job
	events  []queue.Event
	replies []func()
}

// A session is one connection between a startd and a schedd.
type session struct {
	*conn
	link   *link
	startd string // as the queue knows it
	number int
}

func newSchedd(w *world, name string) *schedd {
	return &schedd{
		world: w, host: &host{name: name}, disk: disk{jobs: map[job.ID]queue.Record{}},
		site: queue.Site{Name: name, UIDDomain: "pool", Policy: &policy.Site{
			Interval: policyInterval, MaxInterval: policyInterval, StopCount: 1, StopDelay: pick(w, 0, 0, 3*time.Second),
		}},
	}
}

func (s *schedd) stored() []job.ID { return slices.SortedFunc(maps.Keys(s.disk.jobs), job.ID.Compare) }

func (s *schedd) boot() {
	s.queue, s.turn, s.uplink, s.alarm, s.doomed = queue.New(s.site), nil, nil, time.Time{}, false
	s.workers, s.latest, s.lastConnection, s.lastCluster = map[string]*session{}, map[string]int{}, 0, s.disk.lastCluster
	s.booted = s.now
	var cluster *queue.Cluster
	for _, id := range s.stored() {
		record := s.disk.jobs[id]
		j := record.Job
		if cluster == nil || cluster.ID != id.Cluster {
			var err error
			cluster, err = queue.RestoreCluster(j.Cluster.Packed(), s.name)
			must(err)
		}
		s.queue.Enter(queue.Record{Job: queue.RestoreJob(cluster, id.Proc, j.Status, j.Entered, j.Own), Run: record.Run})
	}
	s.do(func() { s.queue.Reloaded(s.wall()) })
	s.callManager()
}

func (s *schedd) crash() {
	downtime := s.outage()
	s.count("schedd crash", s.name, downtime)
	for _, d := range s.startds {
		s.oracle.disturbed(s, d, downtime)
	}
	s.kill(s.host, downtime, s.boot)
}

func (s *schedd) do(command func()) {
	if s.turn == nil {
		s.turn = &turn{}
		s.after(s.host, s.upTo(10*time.Millisecond), s.commit)
	}
	command()
}

func (s *schedd) commit() {
	effects, t := s.queue.Take(s.wall()), s.turn
	s.turn = nil
	dies := s.doomed && !s.calm && len(t.staged)+len(effects.Saved)+len(effects.Archived) > 0
	if dies && s.IntN(2) == 0 {
		s.count("turn lost")
		s.crash()
		return
	}
	for _, j := range t.staged {
		s.disk.jobs[j.ID()], s.disk.lastCluster = queue.Record{Job: j}, j.Cluster.ID
	}
	maps.Copy(s.disk.jobs, effects.Saved)
	for _, j := range effects.Archived {
		delete(s.disk.jobs, j.ID())
	}
	// A user who gets no reply may still find the command carried out, so the oracle hears of all that commit.
	for _, reply := range t.replies {
		reply()
	}
	s.oracle.committed(s, append(t.events, effects.Events...), effects.Archived)
	if dies {
		s.count("messages of a commit lost")
		s.crash()
		return
	}
	for _, name := range slices.Sorted(maps.Keys(effects.Orders)) {
		for _, order := range effects.Orders[name] {
			s.workers[name].order(order)
		}
	}
	if changed, _ := s.queue.DemandChanged(); changed {
		s.demand(false)
	}
	for _, hearing := range s.queue.Hearings() {
		hearing.Judge(s.wall())
		s.after(s.host, s.upTo(20*time.Millisecond), func() { s.do(func() { s.queue.Conclude(s.wall(), hearing, time.Millisecond) }) })
	}
	if due, ok := s.queue.NextTick(); ok && !due.Equal(s.alarm) {
		s.alarm = due
		s.after(s.host, due.Sub(s.wall()), func() {
			if s.alarm.Equal(due) {
				s.alarm = time.Time{}
				s.do(func() { s.queue.Tick(s.wall()) })
			}
		})
	}
}

func (c *session) order(order *wire.Order) { c.client.deliver(func() { c.link.obey(order) }) }

func (s *schedd) accept(c *session) {
	s.lastConnection++
	c.number = s.lastConnection
	c.server.lost = func() {
		s.do(func() {
			if s.workers[c.startd] == c {
				s.tell("%s loses %s", s.name, c.startd)
				delete(s.workers, c.startd)
				s.queue.Disconnect(s.wall(), c.startd)
			}
		})
	}
	c.client.deliver(func() { c.link.connected(c) })
}

func (s *schedd) hear(c *session, report *wire.Report) {
	switch hello := report.GetHello(); {
	case hello != nil:
		s.do(func() { s.connect(c, hello) })
	case s.workers[c.startd] != c:
	case report.GetPing() != 0:
		c.order(&wire.Order{Order: &wire.Order_Pong{Pong: report.GetPing()}}) // ahead of any commit
	default:
		if c.link.session != c {
			s.count("report on a stale connection")
		}
		s.do(func() { must(s.queue.Report(s.wall(), c.startd, report)) })
	}
}

func (s *schedd) connect(c *session, hello *wire.Hello) {
	if c.number < s.latest[c.startd] {
		s.count("late hello")
		c.server.close()
		return
	}
	s.tell("%s greets %s, which has %d runs", s.name, c.startd, len(hello.Runs))
	must(s.queue.Connect(s.wall(), c.startd, hello))
	earlier := s.workers[c.startd]
	s.workers[c.startd], s.latest[c.startd] = c, c.number
	if earlier != nil {
		s.count("connection replaced")
		earlier.server.close()
	}
}

func (s *schedd) callManager() {
	c := s.dial(s.host, s.manager.host, false)
	c.client.lost = func() { s.uplink = nil; s.after(s.host, time.Second, s.callManager) }
	s.do(func() {
		s.turn.replies = append(s.turn.replies, func() {
			s.uplink = &demander{conn: c, schedd: s, kinds: map[uint64]*kind{}}
			s.demand(true)
		})
	})
}

func (s *schedd) demand(everything bool) {
	if demand, uplink := s.queue.Demand(everything), s.uplink; uplink != nil {
		uplink.server.deliver(func() { s.manager.hear(uplink, demand, everything) })
	}
}
