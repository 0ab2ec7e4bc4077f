package desk

import (
	"testing"
	"time"
)

func TestTicksGoRound(t *testing.T) {
	const round = 1 << 32 * time.Millisecond
	for _, test := range []struct {
		tick         uint32
		uptime, want time.Duration
	}{
		{1000, time.Second, 0},
		{1000, 5 * time.Second, 4 * time.Second},
		{1016, time.Second, 0},
		{1<<32 - 1000, round + time.Second, 2 * time.Second},
		{0, 40 * 24 * time.Hour, 40 * 24 * time.Hour},
	} {
		if got := sinceTick(test.tick, test.uptime); got != test.want {
			t.Errorf("tick %d after %v: got %v, want %v", test.tick, test.uptime, got, test.want)
		}
	}
}
