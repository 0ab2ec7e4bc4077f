package queue

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A region is a queue and three pools, its own first. Each has a manager, and one startd with the same id as the others'.
type region struct {
	*stage
	random  *rand.Rand
	pools   []*toyPool
	running map[job.ID]bool
	ended   map[job.ID]bool
}

type toyPool struct {
	id, domain, startd string
	slots              int
	connected          bool
	kinds              map[uint64]*wire.Kind
	told               map[uint64]int64
	unsettled          map[uint64]uint64 // the kind of each grant
	grants             []*wire.Granted   // on their way
	runs               map[uint64]*wire.RunId
	held               int64
	lastGrant          uint64
}

// flocking is a job that may; every third one in a region may not.
const flocking = "ShouldTransferFiles = \"IF_NEEDED\"\n"

func newRegion(t *testing.T, seed uint64, jobs int, slots ...int) *region {
	var ads []job.Packed
	for i := range jobs {
		ads = append(ads, []job.Packed{flocking, flocking + "JobPrio = 1\nRank = 1\n", "ShouldTransferFiles = \"NO\"\n"}[i%3])
	}
	r := &region{stage: newStage(t, ads...), random: rand.New(rand.NewPCG(seed, 0)), running: map[job.ID]bool{}, ended: map[job.ID]bool{}}
	r.pools = []*toyPool{{domain: "lab", startd: "node"}, {id: "a", domain: "visitor"}, {id: "b", domain: "lab"}}
	var hosts []Host
	for _, p := range r.pools[1:] {
		p.startd, hosts = wire.ForeignKey(p.id, "node"), append(hosts, Host{ID: p.id, Names: []string{p.id}, Domain: p.domain, Open: true})
	}
	r.SetHosts(hosts)
	for i, p := range r.pools {
		p.slots, p.runs = slots[i], map[uint64]*wire.RunId{}
		r.check(r.Connect(r.now, p.startd, &wire.Hello{Machine: nodeAd}))
		r.reach(p, true)
	}
	return r
}

// reach starts a pool's manager afresh, or stops it.
func (r *region) reach(p *toyPool, connected bool) {
	p.connected, p.kinds, p.told, p.unsettled, p.held = connected, map[uint64]*wire.Kind{}, map[uint64]int64{}, map[uint64]uint64{}, 0
	if r.SetReach(p.id, connected); p.id == "" && connected {
		r.hear(p, r.Demand(true))
	}
	r.commit()
}

func (r *region) commit() {
	effects := r.Take(r.now)
	for _, j := range effects.Archived {
		if r.ended[j.ID()] {
			r.Fatalf("job %v ends twice", j.ID())
		}
		r.ended[j.ID()] = true
	}
	for _, p := range r.pools {
		for _, order := range effects.Orders[p.startd] {
			if start := order.GetStart(); start != nil {
				r.launch(p, start)
			}
		}
	}
	r.hear(r.pools[0], r.Demand(false))
	abroad := r.DemandAbroad()
	for _, p := range r.pools[1:] {
		if abroad[p.id] != nil && !p.connected {
			r.Fatalf("the pool %s is away, and is sent %v", p.id, abroad[p.id])
		}
		r.hear(p, abroad[p.id])
	}
}

func (r *region) launch(p *toyPool, start *wire.Start) {
	id, own := job.FromKey(start.Run.Job), job.Of(job.Packed(start.Own))
	switch {
	case r.running[id] || r.ended[id]:
		r.Fatalf("job %v starts twice", id)
	case p.id != "" && (job.Of(r.find(id)).Text("ShouldTransferFiles") == "NO" || !p.connected):
		r.Fatalf("job %v may not go to the pool %s", id, p.id)
	case own.Text("RemotePool") != p.id || p.id != "" && own.Text("User") != "ann@"+p.domain:
		r.Fatalf("job %v starts in the pool %q with\n%s", id, p.id, start.Own)
	}
	r.running[id], p.runs[start.Claim] = true, start.Run
}

func (r *region) hear(p *toyPool, demand *wire.Demand) {
	if demand == nil || !p.connected {
		return
	}
	for _, k := range demand.Kinds {
		switch known := p.kinds[k.Id]; {
		case k.Idle == 0:
			delete(p.kinds, k.Id)
			delete(p.told, k.Id)
		case known != nil:
			known.Idle = k.Idle
		case k.User != "ann@"+p.domain || p.id != "" && strings.Contains(k.Ad, `"NO"`):
			r.Fatalf("the pool %q is offered %v", p.id, k)
		default:
			p.kinds[k.Id] = k
		}
	}
	for grant := range demand.Settled {
		if grant > p.lastGrant {
			r.Fatalf("the pool %q hears of another's grant", p.id)
		}
		delete(p.unsettled, grant)
	}
	for _, held := range demand.Held {
		p.held = 0
		for _, lot := range held.Lots {
			if p.held += lot.Count; held.Startd != "node" || lot.Submitter != "ann@"+p.domain {
				r.Fatalf("the pool %q is told of %v", p.id, held)
			}
		}
	}
	if slices.ContainsFunc(demand.Awaited, func(startd string) bool { return startd != "node" }) {
		r.Fatalf("the pool %q is asked for %v", p.id, demand.Awaited)
	}
}

// cycle is a round of a pool's manager.
func (r *region) cycle(p *toyPool) {
	news := map[uint64]int64{}
	for _, id := range slices.Sorted(maps.Keys(p.kinds)) {
		var placed int64
		for _, kind := range p.unsettled {
			if kind == id {
				placed++
			}
		}
		for ; placed < p.kinds[id].Idle && len(p.runs)+len(p.grants) < p.slots; placed++ {
			p.lastGrant++
			p.unsettled[p.lastGrant] = id
			p.grants = append(p.grants, &wire.Granted{Grant: p.lastGrant, Kind: id, Claims: []*wire.Claim{{Id: p.lastGrant, User: "ann@" + p.domain}}})
		}
		if placed >= p.kinds[id].Idle {
			placed = wire.AllPlaced
		}
		if told, known := p.told[id]; !known || told != placed {
			p.told[id], news[id] = placed, placed
		}
	}
	r.Placed(p.id, news)
	r.commit()
}

func (r *region) bring(p *toyPool) {
	if len(p.grants) > 0 {
		r.check(r.Report(r.now, p.startd, &wire.Report{Report: &wire.Report_Granted{Granted: p.grants[0]}}))
		p.grants = p.grants[1:]
		r.commit()
	}
}

func (r *region) finish(p *toyPool, exit *wire.Exit) {
	if claims := slices.Sorted(maps.Keys(p.runs)); len(claims) > 0 {
		claim := claims[r.random.IntN(len(claims))]
		run := p.runs[claim]
		delete(p.runs, claim)
		delete(r.running, job.FromKey(run.Job))
		r.check(r.Report(r.now, p.startd, &wire.Report{Report: &wire.Report_Finished{Finished: &wire.Finished{Run: run, Exit: exit}}}))
		r.commit()
	}
}

func (r *region) reconnect(p *toyPool) {
	r.Disconnect(r.now, p.startd)
	r.commit()
	hello := &wire.Hello{Machine: nodeAd}
	for _, claim := range slices.Sorted(maps.Keys(p.runs)) {
		hello.Claims, hello.Runs = append(hello.Claims, &wire.Claim{Id: claim, User: "ann@" + p.domain}), append(hello.Runs, &wire.HeldRun{Run: p.runs[claim], Claim: claim})
	}
	r.check(r.Connect(r.now, p.startd, hello))
	r.commit()
}

// fill lets all start that can. The last pool's claims come first, as far as it has any.
func (r *region) fill() string {
	for range 4 {
		for _, p := range r.pools {
			r.cycle(p)
		}
		for _, p := range slices.Backward(r.pools) {
			for range p.grants {
				r.bring(p)
			}
		}
	}
	return r.tally()
}

func (r *region) tally() string {
	return fmt.Sprint(len(r.pools[0].runs), len(r.pools[1].runs), len(r.pools[2].runs))
}

func TestJobsGoToTheFirstPoolWithRoom(t *testing.T) {
	for _, c := range []struct {
		slots []int
		away  int // or -1
		want  string
	}{
		{[]int{9, 9, 9}, -1, "9 0 0"}, {[]int{0, 9, 9}, -1, "0 6 0"}, {[]int{1, 2, 9}, -1, "1 2 3"}, {[]int{0, 1, 1}, -1, "0 1 1"},
		{[]int{9, 9, 9}, 0, "0 6 0"}, {[]int{2, 9, 9}, 1, "2 0 4"},
	} {
		r := newRegion(t, 1, 9, c.slots...)
		if c.away >= 0 {
			r.reach(r.pools[c.away], false)
		}
		if got := r.fill(); got != c.want {
			t.Errorf("with the slots %v and pool %d away, the pools run %s jobs, want %s", c.slots, c.away, got, c.want)
		}
	}
}

func TestNoClaimIsWastedWhicheverPoolComesFirst(t *testing.T) {
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		r := newRegion(t, 1, 0, 1, 2, 9)
		admission, err := Admit(r.site, r.now, "ann", 2, sharedAd+flocking)
		r.check(err)
		for range 4 {
			j, err := admission.Next("")
			r.check(err)
			r.Enter(Record{Job: j})
		}
		r.commit()
		for _, p := range r.pools {
			r.cycle(p)
		}
		for _, at := range order {
			for range r.pools[at].grants {
				r.bring(r.pools[at])
			}
		}
		if got := r.tally(); got != "1 2 1" {
			t.Errorf("with claims from the pools in the order %v, they run %s jobs", order, got)
		}
	}
}

func TestFlockedJobsRunOnceWhateverHappens(t *testing.T) {
	const jobs = 60
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRegion(t, seed, jobs, 1+int(seed%2), int(seed%3), 3)
			for step := range 400 {
				r.now = r.now.Add(time.Second)
				switch p, roll := r.pools[r.random.IntN(3)], r.random.IntN(40); {
				case roll < 12:
					r.cycle(p)
				case roll < 26:
					r.bring(p)
				case roll < 32:
					r.finish(p, &wire.Exit{})
				case roll < 34:
					r.finish(p, nil)
				case roll < 37:
					r.reach(p, !p.connected || roll == 34)
				case roll < 39:
					r.reconnect(p)
				default:
					r.Signify(match.NamesOf(fmt.Sprint("Novel", step)))
					r.commit()
				}
				for _, p := range r.pools {
					if p.connected && p.held != int64(len(p.runs)) {
						t.Fatalf("at step %d the pool %q counts %d runs, and has %d", step, p.id, p.held, len(p.runs))
					}
				}
			}
			for _, p := range r.pools {
				if !p.connected {
					r.reach(p, true)
				}
			}
			for range jobs {
				r.fill()
				for _, p := range r.pools {
					r.finish(p, &wire.Exit{})
				}
			}
			for _, p := range r.pools {
				if len(r.ended) != jobs || len(p.kinds)+len(p.unsettled) > 0 {
					t.Fatalf("%d jobs have ended, and the pool %q still has %v and %v", len(r.ended), p.id, p.kinds, p.unsettled)
				}
			}
		})
	}
}

func TestAMachineAbroadIsNeverTakenForOneAtHome(t *testing.T) {
	const shared = "(TARGET.FileSystemDomain == MY.FileSystemDomain)"
	for _, c := range []struct {
		requirements, domain string // of the machine
		fits                 bool
	}{
		{shared, "lab", false}, {shared + " || TARGET.HasFileTransfer", "lab", true},
		{`UidDomain == "lab"`, "lab", false}, {`TARGET.UidDomain == "campus"`, "campus", true},
		{`TARGET.FileSystemDomain == "LAB"`, "lab", false}, {"Near", "lab", false},
	} {
		ad := job.Packed("FileSystemDomain = \"lab\"\nRequirements = " + c.requirements + "\n")
		if c.requirements == "Near" {
			ad += "Near = TARGET.UidDomain == \"lab\"\n"
		}
		machine := job.Packed(fmt.Sprintf("%sHasFileTransfer = true\nUidDomain = %q\nFileSystemDomain = %[2]q\n", nodeAd, c.domain))
		if got := match.Fits(Host{Domain: "lab"}.Translate(ad, "ann@lab", "lab"), machine, time.Time{}); got != c.fits {
			t.Errorf("%s, on a machine of another pool in the domain %s, is %v", c.requirements, c.domain, got)
		}
	}
}

func TestAMistakeInWhereAJobMayGoKeepsItAtHome(t *testing.T) {
	for line, goes := range map[job.Packed]bool{
		"WantFlocking = true": true, "WantFlocking = undefined": true, "WantFlocking = false": false, "WantFlocking = no": false,
		`FlockTo = "a, Campus"`: true, "FlockTo = undefined": true, `FlockTo = "a"`: false, "FlockTo = a": false, `FlockTo = {"a"}`: false, `FlockTo = ""`: false,
	} {
		if bar := (Host{Names: []string{"campus"}}).Bar(flocking + line + "\n"); (bar == "") != goes {
			t.Errorf("with %s, what keeps a job at home is %q", line, bar)
		}
	}
}
