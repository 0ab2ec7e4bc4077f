package queue

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const twoRoutes = `
JOB_ROUTER_ROUTE_NAMES = A B
JOB_ROUTER_ROUTE_A @=end
  UNIVERSE vanilla
  MaxJobs = 2
@end
JOB_ROUTER_ROUTE_B @=end
  UNIVERSE vanilla
  REQUIREMENTS ProcId % 2 == 0
  MaxIdleJobs = 1
  JobFailureTest = target.ExitCode != 0
@end
`

// A routedPool is a stage with a router, a disk that a restart reads, and a startd that remembers its runs.
type routedPool struct {
	*stage
	disk        map[job.ID]Record
	logs        map[job.ID]string // of the originals
	records     map[job.ID]int    // in the history
	live        map[job.ID]*liveRun
	hearings    []*Hearing
	dispatches  []*Dispatch
	lastCluster int
}

type liveRun struct {
	id               *wire.RunId
	original         job.ID
	started, stopped bool
}

func (s *stage) useRoutes(text string) {
	cfg, err := config.Parse("DAEMON_LIST = SCHEDD JOB_ROUTER\n" + text)
	s.check(err)
	site := s.site
	site.Router, err = router.Load(cfg, nil)
	s.check(err)
	s.Reconfigure(s.now, site)
}

func newRoutedPool(t testing.TB, routes string, jobs ...job.Packed) *routedPool {
	p := &routedPool{stage: newStage(t, jobs...), disk: map[job.ID]Record{}, logs: map[job.ID]string{}, records: map[job.ID]int{}, live: map[job.ID]*liveRun{}, lastCluster: 1}
	for _, j := range p.Snapshot(Selection{}, 0) {
		p.disk[j.ID()] = Record{Job: j}
		p.renew(j)
	}
	p.useRoutes(routes)
	p.commit()
	return p
}

func (p *routedPool) commit() {
	effects := p.Take(p.now)
	maps.Copy(p.disk, effects.Saved)
	for _, j := range effects.Archived {
		delete(p.disk, j.ID())
		p.records[j.ID()]++
	}
	for _, event := range effects.Events {
		if id := event.Job.ID(); id.Cluster == 1 {
			p.logs[id] += fmt.Sprintf("%03d ", event.Body.Type())
		}
	}
	for _, order := range effects.Orders["node"] {
		if start := order.GetStart(); start != nil {
			p.begin(start.Run)
		} else if r := p.live[job.FromKey(order.GetStop().GetRun().GetJob())]; r != nil {
			r.stopped = true
		}
	}
	p.hearings, p.dispatches = append(p.hearings, p.Hearings()...), append(p.dispatches, p.Dispatches()...)
}

func (p *routedPool) begin(run *wire.RunId) {
	id := job.FromKey(run.Job)
	original, err := job.ParseID(job.Of(p.disk[id].Job).Text(job.RoutedFrom))
	if err != nil {
		original = id
	}
	for other, r := range p.live {
		if r.original == original {
			p.Fatalf("%v starts for %v while %v runs for it", id, original, other)
		}
	}
	p.live[id] = &liveRun{id: run, original: original}
}

func (p *routedPool) hear() {
	if len(p.hearings) > 0 {
		p.hearings[0].Judge(p.now)
		p.Conclude(p.now, p.hearings[0], 0)
		p.hearings = p.hearings[1:]
	}
}

func (p *routedPool) deliver() {
	if len(p.dispatches) > 0 {
		p.dispatches[0].Prepare(p.now, func() int { p.lastCluster++; return p.lastCluster })
		for _, j := range p.Deliver(p.now, p.dispatches[0]) {
			p.disk[j.ID()] = Record{Job: j}
		}
		p.dispatches = p.dispatches[1:]
	}
}

// settle does all that the schedd does by itself.
func (p *routedPool) settle() {
	for p.commit(); len(p.hearings)+len(p.dispatches) > 0; p.commit() {
		p.hear()
		p.deliver()
	}
}

func (p *routedPool) restart() {
	p.Queue, p.hearings, p.dispatches = New(p.site), nil, nil
	for _, id := range sortedIDs(p.disk) {
		j := p.disk[id].Job
		p.Enter(Record{Job: RestoreJob(j.Cluster, id.Proc, j.Status, j.Entered, j.Own), Run: p.disk[id].Run})
	}
	p.Reloaded(p.now)
	hello := &wire.Hello{Machine: nodeAd}
	for _, id := range sortedIDs(p.live) {
		hello.Runs = append(hello.Runs, &wire.HeldRun{Run: p.live[id].id})
	}
	p.check(p.Connect(p.now, "node", hello))
}

// advance has a run start, or else end as given.
func (p *routedPool) advance(id job.ID, end *wire.Finished) {
	r := p.live[id]
	if !r.started && end.Failure == nil {
		r.started = true
		p.check(p.Report(p.now, "node", &wire.Report{Report: &wire.Report_Started{Started: &wire.Started{Run: r.id}}}))
		return
	}
	delete(p.live, id)
	end.Run, end.ClaimEnded = r.id, true
	p.check(p.Report(p.now, "node", &wire.Report{Report: &wire.Report_Finished{Finished: end}}))
}

func (p *routedPool) do(verb wire.Verb, id job.ID) {
	action, err := p.site.NewAction(&wire.Action{Verb: verb, Set: "Colour = 1\n"}, "ann", false)
	p.check(err)
	if j := p.find(id); j != nil {
		p.Act(p.now, j, Selection{}, action)
	}
}

func (p *routedPool) wait(pause time.Duration) {
	p.now = p.now.Add(pause)
	p.Tick(p.now)
}

func (p *routedPool) copiesOn(route string) (count int) {
	for _, record := range p.disk {
		if record.Job.isCopy() && routeOf(record.Job) == route {
			count++
		}
	}
	return count
}

func (p *routedPool) step(random *rand.Rand) {
	pick := func(ids []job.ID) job.ID { return ids[random.IntN(len(ids))] }
	switch n := random.IntN(100); {
	case n < 15:
		p.hear()
	case n < 30:
		p.deliver()
	case n < 42:
		p.play("grant")
	case n < 70 && len(p.live) > 0:
		ends := []*wire.Finished{{Exit: &wire.Exit{}}, {Exit: &wire.Exit{Code: 1}}, {Stopped: true}, {Failure: &wire.Failure{Code: int32(job.HoldInputTransfer)}}}
		p.advance(pick(sortedIDs(p.live)), ends[random.IntN(len(ends))])
	case n >= 70 && n < 88 && len(p.disk) > 0:
		verbs := []wire.Verb{wire.Verb_HOLD, wire.Verb_HOLD, wire.Verb_RELEASE, wire.Verb_RELEASE, wire.Verb_RELEASE, wire.Verb_REMOVE, wire.Verb_VACATE, wire.Verb_SUSPEND, wire.Verb_EDIT}
		p.do(verbs[random.IntN(len(verbs))], pick(sortedIDs(p.disk)))
	case n >= 88 && n < 94:
		p.wait(5 * time.Second)
	case n >= 94 && n < 97:
		p.commit()
		p.restart()
	case n >= 97:
		p.useRoutes([]string{twoRoutes, twoRoutes + "JOB_ROUTER_RELEASE_ON_HOLD = false\n", ""}[random.IntN(3)])
	}
}

// A job's log, without the events of a lost connection: runs that end or are evicted, holds, and one end.
var (
	asides   = regexp.MustCompile(`02[123] `)
	coherent = regexp.MustCompile(`^(004 |001 004 |(001 )?(012 )+013 )*(001 005 |(001 )?(012 )*009 )$`)
)

func TestRoutedJobsUnderRandomFaults(t *testing.T) {
	routed := 0
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			p := newRoutedPool(t, twoRoutes, "", "", "PeriodicVacate = NumJobStarts == 1\n", "OnExitRemove = ExitCode == 0\n", "OnExitHold = ExitCode != 0\n", "PeriodicRemove = NumJobStarts > 2\n")
			for range 200 {
				if p.step(random); random.IntN(3) == 0 {
					continue // the next command shares the commit
				}
				if p.commit(); p.copiesOn("A") > 2 {
					t.Fatalf("route A has %d jobs", p.copiesOn("A"))
				}
			}
			for round := 0; !p.Empty(); round++ {
				if p.settle(); round == 100 {
					t.Fatalf("%v never end: %v", sortedIDs(p.disk), p.logs)
				}
				for _, id := range sortedIDs(p.live) {
					p.advance(id, &wire.Finished{Exit: &wire.Exit{}})
				}
				for _, id := range sortedIDs(p.disk) {
					p.do(wire.Verb_RELEASE, id)
				}
				p.play("grant")
				p.wait(time.Second)
			}
			p.settle()
			for proc := range 6 {
				id := job.ID{Cluster: 1, Proc: proc}
				if log := asides.ReplaceAllString(p.logs[id], ""); !coherent.MatchString(log) || p.records[id] != 1 {
					t.Errorf("job %v has %d records, and the log %s", id, p.records[id], log)
				}
			}
			if r := &p.routing; len(r.links)+len(r.berths)+len(p.disk)+r.traffic.Of("A").Jobs.Total()+r.traffic.Of("B").Jobs.Total() != 0 {
				t.Errorf("the empty queue still has %+v", *r)
			}
			routed += p.lastCluster - 1
		})
	}
	if routed < 400 {
		t.Errorf("only %d copies were made", routed)
	}
}

func TestARouteThatFailsEveryJobGetsFew(t *testing.T) {
	p := newRoutedPool(t, "JOB_ROUTER_ROUTE_NAMES = Hole\nJOB_ROUTER_ROUTE_Hole = UNIVERSE vanilla\n", make([]job.Packed, 100)...)
	for range 1000 {
		p.settle()
		for id := range p.disk {
			if id.Cluster > 1 {
				p.do(wire.Verb_HOLD, id)
			}
		}
		p.wait(time.Second)
	}
	// MaxIdleJobs go at once, and then 0.03 a second.
	if copies := p.lastCluster - 1; copies < 50+25 || copies > 50+31 {
		t.Errorf("%d copies were made in 1000 s", copies)
	}
}

func TestRoutesAndOwnersTakeTurns(t *testing.T) {
	const routes = "JOB_ROUTER_ROUTE_NAMES = A B\nJOB_ROUTER_ROUTE_A = UNIVERSE vanilla\nJOB_ROUTER_ROUTE_B = UNIVERSE vanilla\nJOB_ROUTER_MAX_JOBS = 4\n"
	p := newRoutedPool(t, routes+"JOB_ROUTER_ROUND_ROBIN_SELECTION = true\n", make([]job.Packed, 10)...)
	if p.settle(); p.copiesOn("A") != 2 || p.copiesOn("B") != 2 {
		t.Fatalf("the routes have %d and %d jobs", p.copiesOn("A"), p.copiesOn("B"))
	}
	p.lastCluster++
	admission, err := Admit(p.site, p.now, "bob", p.lastCluster, sharedAd)
	p.check(err)
	bobs, err := admission.Next("")
	p.check(err)
	p.Enter(Record{Job: bobs})
	p.settle()
	p.do(wire.Verb_REMOVE, job.ID{Cluster: 1})
	if p.settle(); !p.find(bobs.ID()).hasCopy() {
		t.Error("the room went to the owner who has all the rest")
	}
}

func TestTimeAloneMakesAJobRoutable(t *testing.T) {
	p := newRoutedPool(t, "JOB_ROUTER_ROUTE_NAMES = A\nJOB_ROUTER_ROUTE_A = UNIVERSE vanilla\nJOB_ROUTER_SOURCE_JOB_CONSTRAINT = time() - QDate > 15\n", "")
	var copies []int
	for range 3 {
		p.settle()
		copies = append(copies, p.copiesOn("A"))
		p.wait(10 * time.Second)
	}
	if !slices.Equal(copies, []int{0, 0, 1}) {
		t.Errorf("at each polling period there were %v copies", copies)
	}
}

func TestAnEditThatNeverSettlesIsPaced(t *testing.T) {
	p := newRoutedPool(t, "JOB_ROUTER_ROUTE_NAMES = A\nJOB_ROUTER_ROUTE_A @=end\nEditJobInPlace = true\nEVALSET N (N ?: 0) + 1\nSET Owner \"bob\"\n@end\n", "")
	p.settle()
	p.wait(time.Minute)
	p.settle()
	if has := job.Of(p.first()); has.Int("N") != 2 || has.Text("Owner") != "ann" || p.first().kind == nil {
		t.Errorf("the job is %s", p.first().Own)
	}
}

func TestJobsThatARouteCannotTakeKeepNoOtherFromIt(t *testing.T) {
	jobs := append(slices.Repeat([]job.Packed{"WantIOProxy = true\n"}, 60), "")
	p := newRoutedPool(t, "JOB_ROUTER_ROUTE_NAMES = A\nJOB_ROUTER_ROUTE_A = GridResource = batch slurm\n", jobs...)
	p.settle()
	if reason := job.Of(p.first()).Text(job.RouteFailureReason); p.copiesOn("A") != 1 || !strings.Contains(reason, "want_io_proxy") || p.first().kind == nil {
		t.Errorf("there are %d copies, and the first job says %q", p.copiesOn("A"), reason)
	}
}

func TestAJobWhoseCopyIsForcedOutIsHeld(t *testing.T) {
	p := newRoutedPool(t, twoRoutes, "")
	p.settle()
	p.play("grant")
	p.do(wire.Verb_REMOVE, job.ID{Cluster: 2})
	p.settle()
	p.do(wire.Verb_FORCE_REMOVE, job.ID{Cluster: 2})
	if p.settle(); p.first().Status != job.Held || p.logs[job.ID{Cluster: 1}] != "012 " {
		t.Errorf("the job has status %d, and the logs are %v", p.first().Status, p.logs)
	}
}

func TestAVerdictThatComesJustAfterACopysEnd(t *testing.T) {
	p := newRoutedPool(t, twoRoutes, "PeriodicVacate = true\n")
	copied := job.ID{Cluster: 2}
	p.settle()
	p.play("grant")
	p.settle()
	p.advance(copied, &wire.Finished{})
	p.wait(time.Minute)
	p.commit()
	p.advance(copied, &wire.Finished{Exit: &wire.Exit{}})
	p.hear()
	if p.settle(); p.logs[job.ID{Cluster: 1}] != "001 005 " {
		t.Errorf("the logs are %v", p.logs)
	}
}

func TestACopyThatWantsToStayInTheQueueDoesNotKeepItsOriginal(t *testing.T) {
	p := newRoutedPool(t, "JOB_ROUTER_ROUTE_NAMES = A\nJOB_ROUTER_ROUTE_A @=end\nUNIVERSE vanilla\nSET LeaveJobInQueue true\n@end\n", "")
	p.settle()
	p.do(wire.Verb_REMOVE, job.ID{Cluster: 1})
	if p.settle(); !p.Empty() || p.logs[job.ID{Cluster: 1}] != "009 " {
		t.Errorf("%v stay, and the logs are %v", sortedIDs(p.disk), p.logs)
	}
}

func TestAStepOfPriorityReachesACopyOnce(t *testing.T) {
	p := newRoutedPool(t, twoRoutes, "JobPrio = 0\n")
	p.settle()
	action, err := p.site.NewAction(&wire.Action{Verb: wire.Verb_ADD_PRIORITY, Subcode: 5}, "ann", false)
	p.check(err)
	for _, j := range action.Targets(p.Snapshot(Selection{}, 0)) {
		p.Act(p.now, j, Selection{}, action)
	}
	if original, copied := job.Of(p.first()).Int("JobPrio"), job.Of(p.find(job.ID{Cluster: 2})).Int("JobPrio"); original != 5 || copied != 5 {
		t.Errorf("the priorities are %d and %d", original, copied)
	}
}
