package schedd

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/scribe"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A desk is a writer with its queue, scribe and store, whose turns the test takes. Its logs go nowhere.
type desk struct {
	testing.TB
	*writer
	path     string
	site     queue.Site
	ads      map[string]string
	clusters int
	machines []*machine
	heard    []*machine // in this turn
	archived int
	running  []placed // whose starts have been reported
	ordered  []placed // and those that have not
}

type machine struct {
	connection *connection
	hello      *wire.Hello
}

type placed struct {
	*machine
	start *wire.Start
}

func newDesk(t testing.TB) *desk {
	d := &desk{TB: t, path: filepath.Join(t.TempDir(), "queue.db"), ads: map[string]string{}, site: queue.Site{
		Name: "ap", UIDDomain: "lab", Policy: &policy.Site{Interval: time.Minute, MachineAttrs: []string{"Cpus", "SlotWeight"}, MachineAttrsKept: 1},
	}}
	for _, name := range []string{"cluster", "machine", "slot"} {
		text, err := os.ReadFile(filepath.Join("testdata", name+".ad"))
		d.must(err)
		d.ads[name] = string(text)
	}
	d.boot()
	t.Cleanup(func() { d.store.Close() })
	return d
}

func (d *desk) must(err error) {
	if err != nil {
		d.Helper()
		d.Fatal(err)
	}
}

func (d *desk) boot() {
	stored, err := store.Open(d.path)
	d.must(err)
	q := queue.New(d.site)
	_, err = stored.Load(q.Enter)
	d.must(err)
	q.Reloaded(time.Now())
	last := int64(0)
	d.must(stored.Undelivered(func(entry logwriter.Entry, _ *wire.LogMark) { last = max(last, entry.ID) }))
	d.writer = newWriter(q, stored, slog.New(slog.DiscardHandler))
	d.lastEntry, d.scribe = last, &scribe.Scribe{}
	d.spool, err = keeper.New(d.Context(), filepath.Dir(d.path), false, 0, keeper.Edges{})
	d.must(err)
	d.logs = logwriter.New(d.Context(), logwriter.Edges{
		Append: func(context.Context, string, *wire.AppendLog) (*wire.TaskReply, error) { return &wire.TaskReply{}, nil },
		Load:   stored.Events, Delivered: d.delivered, Logger: d.logger,
	})
	d.turn(func(*turn) {})
}

// turn commits a command, and notes what it starts.
func (d *desk) turn(run func(*turn)) {
	t := &turn{writer: d.writer}
	t.apply(command{run: run})
	d.must(t.commit(d.Context()))
	d.archived += len(t.batch.Archived)
	for _, m := range d.heard {
		for _, order := range m.connection.orders.Take() {
			if start := order.GetStart(); start != nil {
				d.ordered = append(d.ordered, placed{m, start})
			}
		}
	}
	d.heard = d.heard[:0]
}

func (d *desk) submit(clusters, jobs int) {
	for clusters > 0 {
		d.turn(func(t *turn) {
			for ; clusters > 0 && len(t.batch.Staged) < 2048; clusters-- {
				d.clusters++
				admission, err := queue.Admit(d.site, t.now, "ann", d.clusters, job.Packed(strings.ReplaceAll(d.ads["cluster"], "%", fmt.Sprint(d.clusters))))
				d.must(err)
				from := len(t.batch.Staged)
				for proc := range jobs {
					own := ""
					if proc > 0 {
						own = fmt.Sprintf("Args = \"%d\"\nOut = \"out.%[1]d\"\n", proc)
					}
					j, err := admission.Next(job.Packed(own))
					d.must(err)
					t.batch.Staged = append(t.batch.Staged, j)
				}
				admission.Cluster.Seal(jobs)
				t.batch.Clusters = append(t.batch.Clusters, store.Cluster{Cluster: admission.Cluster, Schedd: "ap", Submit: fmt.Sprint("ann ", d.clusters), Jobs: jobs})
				t.enter(t.batch.Staged[from:])
			}
		})
	}
}

// join adds machines that are all claimed.
func (d *desk) join(machines, slots int) {
	for range machines {
		name := fmt.Sprint(len(d.machines))
		m := &machine{hello: &wire.Hello{Name: name, Machine: strings.ReplaceAll(d.ads["machine"], "%", name)}}
		for slot := range slots {
			ad := strings.NewReplacer("%", name, "#", fmt.Sprint(slot+1)).Replace(d.ads["slot"])
			m.hello.Claims = append(m.hello.Claims, &wire.Claim{Id: uint64(slot + 1), User: "ann@lab", Slot: ad})
		}
		d.machines = append(d.machines, m)
		d.turn(func(t *turn) { d.reportStarts(t); d.greet(t, m) })
	}
	d.turn(d.reportStarts)
}

func (d *desk) greet(t *turn, m *machine) {
	m.connection = &connection{name: m.hello.Name, orders: flow.NewMailbox[*wire.Order](), end: d.must}
	d.tell(t, m, &wire.Report{Report: &wire.Report_Hello{Hello: m.hello}})
}

func (d *desk) tell(t *turn, m *machine, report *wire.Report) {
	t.report(m.connection, []*wire.Report{report})
	d.heard = append(d.heard, m)
}

func (d *desk) reportStarts(t *turn) {
	for _, p := range d.ordered {
		started := &wire.Started{Run: p.start.Run, UnixTime: t.now.Unix(), Scratch: "/var/lib/condor/execute/dir_12345"}
		d.tell(t, p.machine, &wire.Report{Report: &wire.Report_Started{Started: started}})
		p.start = &wire.Start{Run: p.start.Run, Claim: p.start.Claim}
		d.running = append(d.running, p)
	}
	d.ordered = d.ordered[:0]
}

// finish ends jobs at random in one commit, with the starts that the last one ordered.
func (d *desk) finish(jobs int) {
	d.turn(func(t *turn) {
		d.reportStarts(t)
		for range jobs {
			at, last := rand.IntN(len(d.running)), len(d.running)-1
			p := d.running[at]
			d.running[at], d.running = d.running[last], d.running[:last]
			end := &wire.Finished{Run: p.start.Run, Exit: &wire.Exit{UnixTime: t.now.Unix()}, Usage: &wire.Usage{UserMicros: 700, PeakMemoryKb: 96, DiskKb: 5}}
			d.tell(t, p.machine, &wire.Report{Report: &wire.Report_Finished{Finished: end}})
		}
	})
}

func processorTime(b *testing.B) float64 {
	self, err := process.NewProcess(int32(os.Getpid()))
	if err != nil {
		b.Fatal(err)
	}
	times, err := self.Times()
	if err != nil {
		b.Fatal(err)
	}
	return times.User + times.System
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkCompletion times the end of a job and the next start, without the network and the logs' files.
func BenchmarkCompletion(b *testing.B) {
	for _, size := range []struct{ machines, slots, perCommit int }{{1, 4, 2}, {200, 50, 50}, {2000, 50, 50}} {
		b.Run(fmt.Sprint(size.machines*size.slots, " running"), func(b *testing.B) {
			d := newDesk(b)
			d.submit(size.machines/2+b.N/1000+1, 1000)
			d.join(size.machines, size.slots)
			b.ReportAllocs()
			b.ResetTimer()
			before := processorTime(b)
			for done := 0; done < b.N; done += size.perCommit {
				d.finish(size.perCommit)
			}
			b.StopTimer()
			b.ReportMetric((processorTime(b)-before)*1e6/float64(d.archived), "cpu-µs/job")
			b.ReportMetric(heapBytes()/1e6, "heap-MB")
			if d.archived < b.N || len(d.running)+len(d.ordered) != size.machines*size.slots {
				b.Fatalf("%d jobs ended, and %d run", d.archived, len(d.running)+len(d.ordered))
			}
		})
	}
}

// BenchmarkOneJobClusters gives what a job costs that is submitted alone, as a DAG's are.
func BenchmarkOneJobClusters(b *testing.B) {
	d, before := newDesk(b), heapBytes()
	b.ResetTimer()
	d.submit(b.N, 1)
	b.StopTimer()
	b.ReportMetric((heapBytes()-before)/float64(b.N), "heap-B/job")
	d.must(d.store.Close())
	began := time.Now()
	d.boot()
	b.ReportMetric(float64(time.Since(began).Microseconds())/float64(b.N), "reload-µs/job")
	if _, all := d.queue.Totals(""); all.Total() != b.N {
		b.Fatalf("%d jobs came back", all.Total())
	}
}

// BenchmarkReload gives the time from opening the queue until its first commit, with a tenth of its jobs running.
func BenchmarkReload(b *testing.B) {
	const jobs = 200_000
	d := newDesk(b)
	d.submit(jobs/1000, 1000)
	d.join(jobs/10/50, 50)
	for b.Loop() {
		d.must(d.store.Close())
		d.boot()
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*jobs), "µs/job")
	if d.queue.Runs() != jobs/10 {
		b.Fatalf("%d runs came back", d.queue.Runs())
	}
}
