package daemon

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// vitalsLast is how long a reading serves an ad that changes more often.
const vitalsLast = time.Second

// vitals are what a daemon uses. They are read only for an ad that is being sent anyway, so they wake nothing.
type vitals struct {
	taken time.Time
	used  time.Duration // of a processor, by then
	ad    job.Packed
}

// read is called with the board's lock held.
func (v *vitals) read(e Env) job.Packed {
	now := time.Now()
	if now.Sub(v.taken) < vitalsLast {
		return v.ad
	}
	var ad job.Changes
	ad.Int("MonitorSelfTime", now.Unix())
	ad.Int("MonitorSelfAge", int64(now.Sub(e.board.started).Seconds()))
	ad.Int("MonitorSelfGoroutines", int64(runtime.NumGoroutine()))
	if status, ok := process.StatusOf(os.Getpid()); ok {
		share := 0.0
		if !v.taken.IsZero() {
			share = float64(status.CPU-v.used) / float64(now.Sub(v.taken))
		}
		ad.Real("MonitorSelfCPUUsage", math.Round(share*1e4)/100)
		ad.Real("RecentDaemonCoreDutyCycle", min(math.Round(share/float64(runtime.GOMAXPROCS(0))*1e4)/1e4, 1))
		v.used = status.CPU
	}
	if mapped, resident, ok := memoryBytes(); ok {
		ad.Int("MonitorSelfImageSize", mapped>>10)
		ad.Int("MonitorSelfResidentSetSize", resident>>10)
	}
	if count, ok := descriptors(); ok {
		ad.Int("MonitorSelfDescriptors", count)
	}
	if e.name == layout.Schedd {
		for _, file := range [][2]string{{"JobQueueBytes", ""}, {"JobQueueLogBytes", "-wal"}} {
			if info, err := os.Stat(e.Dirs.Queue() + file[1]); err == nil {
				ad.Int(file[0], info.Size())
			}
		}
	}
	v.taken, v.ad = now, ad.Packed()
	return v.ad
}

func memoryBytes() (mapped, resident int64, ok bool) {
	pages, _ := os.ReadFile("/proc/self/statm") // where there is none, there is nothing to scan
	_, err := fmt.Sscan(string(pages), &mapped, &resident)
	return mapped * int64(os.Getpagesize()), resident * int64(os.Getpagesize()), err == nil
}

// descriptors counts those that are open.
func descriptors() (int64, bool) {
	dir, err := os.Open("/proc/self/fd")
	if err != nil {
		return 0, false
	}
	defer dir.Close()
	if info, err := dir.Stat(); err == nil && info.Size() > 0 { // Linux 6.2 and later give the number here
		return info.Size() - 1, true
	}
	names, err := dir.Readdirnames(0)
	return int64(len(names) - 1), err == nil
}
