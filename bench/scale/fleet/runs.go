package fleet

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// As a startd does by default, a run reports its usage soon, and then ever less often.
const (
	firstSilence   = 6250 * time.Millisecond
	longestSilence = 5 * time.Minute
)

// A run pretends to be a job's process. Its methods are called with its machine's lock held.
type run struct {
	*claims.Run
	link  *link
	began time.Time
	plans int // counts the times that its end was planned; only the last holds
}

func (l *link) launch(ordered *claims.Run) {
	moment := now()
	r := &run{Run: ordered, link: l, began: moment.Wall}
	l.runs[ordered] = r
	l.fleet.noteStart(ordered.ID.GetJob())
	l.book.Started(moment, ordered, "/var/lib/kuntur/execute/dir_"+strconv.FormatUint(uint64(rand.Uint32()), 10))
	r.endAfter(time.Duration(l.fleet.length.Load()), 0.9+0.2*rand.Float64())
	r.measureAfter(firstSilence)
}

// after calls a function later, unless the run has ended by then.
func (r *run) after(delay time.Duration, then func()) {
	r.link.fleet.clock.after(delay, func() {
		r.link.update(func() {
			if r.link.runs[r.Run] == r {
				then()
			}
		})
	})
}

func (r *run) endAfter(length time.Duration, fraction float64) {
	if r.plans++; length == Forever {
		return
	}
	plan := r.plans
	r.after(time.Duration(fraction*float64(length)), func() {
		if plan == r.plans {
			r.link.exited[r.ID.GetJob()] = true
			r.link.fleet.noteExit()
			r.finish(&wire.Finished{Exit: &wire.Exit{UnixTime: time.Now().Unix()}})
		}
	})
}

func (r *run) measureAfter(silence time.Duration) {
	r.after(silence, func() {
		r.link.book.Tell(&wire.Report{Report: &wire.Report_Measured{Measured: &wire.Measured{Run: r.ID, Usage: r.usage()}}})
		r.measureAfter(min(2*silence, longestSilence))
	})
}

// usage is that of a job that keeps its core busy, and soon has all the memory that it needs.
func (r *run) usage() *wire.Usage {
	ran := time.Since(r.began).Microseconds()
	return &wire.Usage{UserMicros: ran * 95 / 100, SystemMicros: ran / 100, PeakMemoryKb: 200_000 + r.ID.GetJob()%50_000, DiskKb: 40}
}

func (r *run) stop(order claims.Stop) {
	if r != nil { // or an earlier order has ended it
		r.finish(&wire.Finished{Stopped: true, Interruption: order.Why, VacateCode: int32(order.Code)})
	}
}

func (r *run) finish(finished *wire.Finished) {
	l, moment := r.link, now()
	delete(l.runs, r.Run)
	l.fleet.noteEnd()
	if finished.Usage = r.usage(); l.reports != nil {
		l.reports.Ran(moment.Wall.Sub(r.began))
	}
	if l.book.Finish(moment, r.Run, finished); !finished.ClaimEnded {
		l.free[r.Claim] = moment.Wall
	}
}
