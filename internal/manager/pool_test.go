package manager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	coresEach = 50
	users     = 20
	models    = 50
	domain    = "pool.test"
)

// A pool is a manager with one schedd, and machines that keep their slots as a startd does. It has no connections.
type pool struct {
	testing.TB
	*manager
	schedd  *schedd
	workers []*worker
	usual   job.Packed // a machine's ad, as a startd sent it
}

type worker struct {
	*slots.Machine
	seen   *machine
	claims []*slots.Claim
}

func newPool(t testing.TB) *pool {
	cfg, err := config.Parse("LOCAL_DIR = " + filepath.ToSlash(t.TempDir()))
	usual, unread := os.ReadFile("testdata/machine.ad")
	if err = errors.Join(err, unread); err != nil {
		t.Fatal(err)
	}
	env, _ := daemon.Survey(layout.Manager, cfg) // it serves after an error, and the rest of the configuration is not needed
	env.Logger = slog.New(slog.DiscardHandler)
	p := &pool{TB: t, manager: newManager(env, newTrigger(env)), schedd: newSchedd(nil, func(error) {}), usual: job.Packed(usual)}
	p.must(p.openAccounts())
	p.demand(&wire.Demand{Schedd: &wire.ScheddAddress{Name: "ap." + domain}})
	return p
}

func (p *pool) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p *pool) demand(demand *wire.Demand) {
	demand.Room = math.MaxInt64
	p.must(p.hear(p.schedd, demand))
}

// addMachines adds machines of 50 models. No two have the same free disk.
func (p *pool) addMachines(count int, static bool) {
	for range count {
		number := len(p.workers)
		name, model := fmt.Sprintf("node%04d.%s", number, domain), number%models
		has := match.Resources{Cpus: coresEach, Memory: coresEach * 4096 * int64(1+model%3), Disk: 1<<31 - 4099*int64(number)}
		var ad job.Changes
		ad.Text("Name", "slot1@"+name)
		ad.Text("Machine", name)
		ad.Text("UtsnameNodename", name)
		ad.Text("MyAddress", fmt.Sprintf("<10.0.%d.%d:0?alias=%s&noUDP&sock=startd>", number/256, number%256, name))
		ad.Text("OpSysAndVer", []string{"Debian12", "AlmaLinux9"}[model%2])
		ad.Int("KFlops", 1_000_000+20_000*int64(model))
		ad.Bool("HasAvx512", model%5 > 0)
		if model%4 == 0 {
			ad.Raw("Start", `TARGET.Owner != "mallory" && TARGET.RequestMemory <= 16 * 1024`)
		}
		has.AsFree(&ad, p.usual)
		has.AsWhole(&ad, p.usual)
		var layout []slots.Slot
		var err error
		if static {
			layout, err = slots.Divide(has, nil, []slots.Type{{Number: 1, Count: coresEach}})
			p.must(err)
		}
		w := &worker{}
		w.Machine, err = slots.New(time.Now(), name, p.usual.With(&ad), layout...)
		p.must(err)
		p.connect(w)
		p.workers = append(p.workers, w)
	}
}

func (p *pool) connect(w *worker) {
	w.seen = newMachine(&trust.Member{ID: w.Name(), Name: w.Name(), UIDDomain: domain}, func(error) {})
	p.must(p.update(w.seen, w.Update(true)))
}

// kindOf returns one of many kinds of job, with the clauses that condor_submit adds to its Requirements.
func kindOf(id int, idle int64) *wire.Kind {
	user := fmt.Sprint("user", id%users)
	own := []string{"", `(OpSysAndVer == "AlmaLinux9") && `, "(HasAvx512) && ", fmt.Sprintf("(KFlops > %d) && ", 1_000_000+500*(id%1000))}[id/3%4]
	rank := []string{"0.0", "KFlops", "0.0", "Memory", "0.0", `1000 * (OpSysAndVer == "Debian12") + KFlops / 1e6`, "0.0"}[id%7]
	return &wire.Kind{Id: uint64(id), Idle: idle, First: job.ID{Cluster: id}.Key(), User: user + "@" + domain, Ad: fmt.Sprintf(`FileSystemDomain = %q
Owner = %q
Rank = %s
RequestCpus = 1
RequestDisk = %d
RequestMemory = %d
Requirements = %s(TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && `+
		`((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))
`, domain, user, rank, 1<<20+1000*(id%1000), 512*(1+id%8), own)}
}

func (p *pool) submit(kinds int, each int64) {
	demand := &wire.Demand{}
	for id := range kinds {
		demand.Kinds = append(demand.Kinds, kindOf(1+id, each))
	}
	p.demand(demand)
}

// orders returns what a worker has been told since it was last asked.
func (w *worker) orders() (orders []*wire.MachineOrder) {
	w.seen.orders.Put(nil) // so that there is something to drain
	_ = w.seen.orders.Drain(context.Background(), func(all []*wire.MachineOrder) error {
		orders = all[:len(all)-1]
		return context.Canceled
	})
	return orders
}

// obey has some workers carve what they were granted, and start jobs there. It returns how many they did.
func (p *pool) obey(workers ...*worker) (started int) {
	now, demand, kinds := time.Now(), &wire.Demand{Settled: map[uint64]bool{}}, map[uint64]*wire.Kind{}
	for _, w := range workers {
		var last uint64
		for _, order := range w.orders() {
			g := order.GetGrant()
			if g == nil {
				continue
			}
			ad, err := job.Packed(g.Job).Unpack(nil)
			p.must(err)
			if k := p.schedd.kinds[g.Kind]; kinds[k.id] == nil {
				kinds[k.id] = &wire.Kind{Id: k.id, Idle: k.idle, First: k.First}
				demand.Kinds = append(demand.Kinds, kinds[k.id])
			}
			for range g.Count {
				c := w.Carve(now, int(g.Slot), ad, g.User, g.Schedd.Name)
				if c == nil {
					p.Fatalf("%s cannot carve %v", w.Name(), g)
				}
				w.Occupy(now, c, job.Of(ad))
				w.claims, started = append(w.claims, c), started+1
			}
			kinds[g.Kind].Idle -= g.Count
			last, demand.Settled[g.Id] = g.Id, true
		}
		if last != 0 {
			update := w.Update(false)
			update.Grant = last
			p.must(p.update(w.seen, update))
		}
	}
	p.demand(demand)
	return started
}

// granted returns the workers that have grants to see.
func (p *pool) granted() (workers []*worker) {
	for _, g := range p.schedd.unsettled {
		var number int
		_, err := fmt.Sscanf(g.machine.name, "node%d", &number)
		p.must(err)
		workers = append(workers, p.workers[number])
	}
	return workers
}

// release ends a worker's oldest claim.
func (p *pool) release(w *worker) {
	w.Release(time.Now(), w.claims[0])
	w.claims = w.claims[1:]
	p.must(p.update(w.seen, w.Update(false)))
}

// turnOver starts another job on each of a worker's first claims, and returns the update that says so.
func (w *worker) turnOver(claims, cluster int) *wire.MachineUpdate {
	for i, c := range w.claims[:claims] {
		w.Rest(time.Now(), c)
		w.Occupy(time.Now(), c, job.Of(job.Packed(fmt.Sprintf("ClusterId = %d\nProcId = %d\nJobUniverse = 5\n", cluster, i))))
	}
	return w.Update(false)
}

// settle runs cycles, and obeys them, until the manager asks for none.
func (p *pool) settle() (started int) {
	for len(p.wake) > 0 {
		<-p.wake
		p.negotiate(time.Now(), false)
		started += p.obey(p.granted()...)
	}
	return started
}
