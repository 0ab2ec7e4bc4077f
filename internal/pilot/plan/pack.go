package plan

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// holds returns how many jobs of a size there is room for.
func (s Size) holds(each Size) int64 {
	count := int64(math.MaxInt64)
	for _, pair := range [][2]int64{{s.Cpus, max(each.Cpus, 1)}, {s.Memory, each.Memory}, {s.GPUs, each.GPUs}} {
		if pair[1] > 0 {
			count = min(count, pair[0]/pair[1])
		}
	}
	return max(count, 0)
}

func (s Size) plus(count int64, each Size) Size {
	return Size{s.Cpus + count*each.Cpus, s.Memory + count*each.Memory, s.GPUs + count*each.GPUs}
}

// A backlog is the work that has no place yet, with the largest jobs first.
type backlog []Work

func newBacklog(work []Work) backlog {
	slices.SortStableFunc(work, func(a, b Work) int {
		return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), cmp.Compare(b.Cpus, a.Cpus), cmp.Compare(b.Memory, a.Memory))
	})
	return work
}

// fill takes out the jobs that go into some room, which lasts for a time, and returns what they use of it.
func (b backlog) fill(room Size, lasts time.Duration) (taken Size) {
	for i := 0; i < len(b) && room.Cpus > 0; i++ {
		if w := &b[i]; w.Runtime <= lasts {
			count := min(w.Count, room.holds(w.Size))
			w.Count, room, taken = w.Count-count, room.plus(-count, w.Size), taken.plus(count, w.Size)
		}
	}
	return taken
}

// pilots returns the sizes of at most some number, each no larger than its jobs need.
func (b backlog) pilots(most int, largest Size, lasts time.Duration) (sizes []Size) {
	for len(sizes) < most {
		size := b.fill(largest, lasts)
		if size == (Size{}) {
			break
		}
		sizes = append(sizes, size)
	}
	return sizes
}
