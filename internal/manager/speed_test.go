package manager

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// bySize runs a benchmark with 2,000 machines of 50 cores and 1,000 kinds of job, and with a tenth of each.
func bySize(b *testing.B, run func(b *testing.B, machines, kinds int)) {
	for _, machines := range []int{200, 2000} {
		b.Run(fmt.Sprint(machines*coresEach), func(b *testing.B) {
			b.ReportAllocs()
			run(b, machines, machines/2)
		})
	}
}

// BenchmarkMatchFreeSlots fills a pool with jobs of 20 users, ten for each core. It is timed from the schedd's
// demand until every grant is ready to send. Each machine must then be able to carve what it was granted.
func BenchmarkMatchFreeSlots(b *testing.B) {
	for _, layout := range []string{"partitionable", "static"} {
		b.Run(layout, func(b *testing.B) {
			bySize(b, func(b *testing.B, machines, kinds int) {
				for b.Loop() {
					b.StopTimer()
					p := newPool(b)
					p.addMachines(machines, layout == "static")
					p.settle()
					runtime.GC()
					b.StartTimer()
					p.submit(kinds, 1000)
					p.negotiate(time.Now(), false)
					b.StopTimer()
					if started := p.obey(p.workers...); started != machines*coresEach {
						b.Fatalf("%d slots were granted", started)
					}
					b.StartTimer()
				}
			})
		})
	}
}

// BenchmarkFullPool times what happens in a pool whose cores are all claimed, while nine times as many jobs wait.
// Where a slot's ad changes, the time includes making that.
func BenchmarkFullPool(b *testing.B) {
	bySize(b, func(b *testing.B, machines, kinds int) {
		p := newPool(b)
		p.addMachines(machines, false)
		p.submit(kinds, 1000)
		p.settle()
		b.Run("next jobs of 10 claims", func(b *testing.B) {
			updates := []*wire.MachineUpdate{p.workers[0].turnOver(10, 1), p.workers[0].turnOver(10, 2)}
			for i := 0; b.Loop(); i++ {
				p.must(p.update(p.workers[0].seen, updates[i%2]))
			}
		})
		b.Run("freed slot", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if p.release(p.workers[i%machines]); p.settle() != 1 {
					b.Fatal("it was not granted")
				}
			}
		})
		b.Run("query", func(b *testing.B) {
			for b.Loop() {
				if len(p.query(`State == "Claimed"`, "Name", "State", "Activity", "Memory", "LoadAvg")) != machines*coresEach {
					b.Fatal("some slots are missing")
				}
			}
		})
		b.Run("thorough cycle", func(b *testing.B) {
			for b.Loop() {
				if r := p.negotiate(time.Now(), true); len(r.Holdings) != machines {
					b.Fatalf("it looked at %d machines", len(r.Holdings))
				}
			}
		})
	})
}

// BenchmarkNewJob matches one job in an idle pool, and takes its slot back.
func BenchmarkNewJob(b *testing.B) {
	bySize(b, func(b *testing.B, machines, _ int) {
		p := newPool(b)
		p.addMachines(machines, false)
		for p.settle(); b.Loop(); p.settle() {
			p.submit(1, 1)
			p.negotiate(time.Now(), false)
			granted := p.granted()
			if p.obey(granted...) != 1 {
				b.Fatal("it was not matched")
			}
			p.release(granted[0])
		}
	})
}
