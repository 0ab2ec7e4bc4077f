package tracking

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSampling(t *testing.T) {
	const unknown = -1
	for name, c := range map[string]struct {
		own    []int64
		shares [][]int64 // of each process, at each look
		want   int64
	}{
		"one process needs no shares":       {own: []int64{200}, want: 200},
		"workers share their parent's":      {own: []int64{90, 90, 90}, shares: [][]int64{{31, 31}, {31, 31}, {31, 31}}, want: 93},
		"workers have their own":            {own: []int64{60, 60}, shares: [][]int64{{60, 60}, {60, 60}}, want: 120},
		"a child is between vfork and exec": {own: []int64{90, 90}, shares: [][]int64{{90, 90}, {90, 1}}, want: 91},
		"one may not be inspected":          {own: []int64{60, 70}, shares: [][]int64{{60, 60}, {unknown, unknown}}, want: 130},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				looks := make([]int, len(c.own))
				s := sampler{
					limitKB: 100,
					read:    func(pid int) resident { return resident{ownKB: c.own[pid]} },
					share: func(pid int) (int64, bool) {
						kb := c.shares[pid][looks[pid]]
						looks[pid]++
						return kb, kb != unknown
					},
				}
				if got := s.sample([]int{0, 1, 2}[:len(c.own)]).PeakKB; got != c.want {
					t.Errorf("the peak is %d, not %d", got, c.want)
				}
			})
		})
	}
}

func TestCostlySharesAreReadOnlyNearTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var each int64
		s := sampler{
			limitKB: 100,
			read:    func(int) resident { return resident{ownKB: each} },
			share:   func(int) (int64, bool) { time.Sleep(time.Second); return each, true },
		}
		for _, step := range []struct{ each, want int64 }{{20, 40}, {30, 40}, {60, 120}} {
			each = step.each
			if got := s.sample([]int{0, 1}).PeakKB; got != step.want {
				t.Errorf("with %d each the peak is %d, not %d", each, got, step.want)
			}
		}
	})
}

func TestKilobytes(t *testing.T) {
	const rollup = "Pss:   900 kB\nPss_Anon:\t 100 kB\nPss_File: 780 kB\nPss_Shmem: 20 kB\nSwapPss: 3 kB\n"
	if kb, complete := kilobytes(rollup, "Pss_Anon:", "Pss_Shmem:", "SwapPss:"); kb != 123 || !complete {
		t.Errorf("got %d, %v", kb, complete)
	}
	if _, complete := kilobytes("Pss: 900 kB\nSwapPss: 3 kB\n", "Pss_Anon:", "SwapPss:"); complete {
		t.Error("an old kernel's file counts as complete")
	}
}
