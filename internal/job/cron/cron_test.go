package cron

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestNext(t *testing.T) {
	york, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	const layout = "2006-01-02 15:04 MST"
	for _, c := range [][3]string{
		{"* * * * *", "2026-01-01 10:00 EST", "2026-01-01 10:01 EST"},
		{"20-50/10 22,6 9 4 *", "2026-01-01 10:00 EST", "2026-04-09 06:20 EDT"},
		{"*/15 * * * *", "2026-12-31 23:45 EST", "2027-01-01 00:00 EST"},
		{"30 4 * * 7", "2026-01-01 10:00 EST", "2026-01-04 04:30 EST"},
		{"0 0 20 * 1", "2026-01-01 10:00 EST", "2026-01-05 00:00 EST"},
		{"0 0 2 * 1", "2026-01-01 10:00 EST", "2026-01-02 00:00 EST"},
		{"0 0 29 2 *", "2096-03-01 00:00 EST", "2104-02-29 00:00 EST"},
		{"30 2 * * *", "2026-03-08 00:00 EST", "2026-03-09 02:30 EDT"},
		{"0 0 9 3 *", "2026-03-08 00:00 EST", "2026-03-09 00:00 EDT"},
		{"0 0 30 2 *", "2026-01-01 10:00 EST", "never"},
	} {
		var schedule Schedule
		for i, text := range strings.Fields(c[0]) {
			if schedule[i], err = Fields()[i].Parse(text); err != nil {
				t.Fatal(err)
			}
		}
		after, err := time.ParseInLocation(layout, c[1], york)
		if err != nil {
			t.Fatal(err)
		}
		got := "never"
		if next, ok := schedule.Next(after); ok {
			got = next.Format(layout)
		}
		if got != c[2] {
			t.Errorf("%s after %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func FuzzMinutesComeWithinTheHour(f *testing.F) {
	for _, seed := range []string{"*", "5,10-20/3", "*/9223372036854775807", "59-0", "noon"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		minutes, err := Fields()[0].Parse(text)
		if err != nil {
			return
		}
		after := time.Unix(1e9, 0).UTC()
		if next, ok := (Schedule{minutes}).Next(after); !ok || !next.After(after) || next.Sub(after) > time.Hour || !minutes.has(next.Minute()) {
			t.Errorf("%q gives %v, %v", text, next, ok)
		}
	})
}
