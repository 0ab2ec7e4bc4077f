package watch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func usualStyle() style { return ownFlags{}.watcher(&cli.Call{}).style }

func TestAPictureFitsAnyTerminalAndHasNoControlCharacter(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a 日🦅\u0301\x1b[\t\n\u009b\u202e"))))
	count := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, 10_000_000))
	anyRow := rapid.Custom(func(t *rapid.T) row {
		n := rapid.SliceOfN(count, 8, 8).Draw(t, "counts")
		return row{
			Name: text.Draw(t, "name"), Owner: text.Draw(t, "owner"), Cause: text.Draw(t, "cause"), Remedy: text.Draw(t, "remedy"),
			counts: counts{n[0], n[1], n[2], n[3], n[4], n[5], n[6]}, LeftSeconds: n[7], perSecond: float64(n[7]) / 1000,
		}
	})
	colors := regexp.MustCompile("\x1b\\[[0-9]*m")
	rapid.Check(t, func(t *rapid.T) {
		st, on := usualStyle(), canvas{width: rapid.IntRange(1, 200).Draw(t, "width"), height: rapid.IntRange(1, 30).Draw(t, "height"), now: noon}
		st.color, st.totalBar, st.summary = rapid.Bool().Draw(t, "color"), rapid.Bool().Draw(t, "bar"), rapid.Bool().Draw(t, "summary")
		lines := st.draw(scene{At: noon, Rows: rapid.SliceOfN(anyRow, 0, 40).Draw(t, "rows"), Trouble: text.Draw(t, "trouble")}, on)
		if len(lines) > on.height {
			t.Errorf("%d lines", len(lines))
		}
		for _, line := range lines {
			if st.color {
				line = colors.ReplaceAllString(line, "")
			}
			if progress.Width(line) > on.width || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e") {
				t.Errorf("%q takes %d columns", line, progress.Width(line))
			}
		}
	})
}

func TestAPictureAlignsWideNamesAndKeepsTheRowsInTrouble(t *testing.T) {
	s := scene{At: noon, Rows: []row{
		{Name: "日本語", counts: counts{Total: 2, Held: 2}, Cause: "It is held."},
		{Name: "sweep", counts: counts{Total: 100, Done: 50, Running: 10, Idle: 40}, LeftSeconds: 605, perSecond: 0.5},
	}}
	for range 100 {
		s.Rows = append(s.Rows, row{Name: "old", counts: counts{Total: 1, Done: 1}, Finished: noon})
	}
	got := strings.Join(usualStyle().draw(s, canvas{width: 64, height: 9, now: noon.Add(time.Minute)}), "\n")
	const want = `BATCH   DONE  RUN  IDLE  HELD  TOTAL  RATE  LEFT
日本語     -    -     -     2      2     -     -  !!!!!!!!!!!!!!
  It is held.
sweep     50   10    40     -    100  30/m    9m  ██████▒▒░░░░░░
old        1    -     -     -      1     -     -  ██████████████
… and 99 more

Total: 202 jobs; 150 completed, 10 running, 40 idle, 2 held
Updated at 2030-01-02 12:00:00`
	if got != want {
		t.Errorf("the picture is\n%s\nand should be\n%s", got, want)
	}
}

func TestWhichBatchesAreRows(t *testing.T) {
	batch := func(id int64, name string, idle int64) listed {
		return listed{JobBatch: &wire.JobBatch{Id: id, Name: name, Owner: "ana", Total: 2, Done: 2 - idle, Idle: idle, Finished: 1 - min(idle, 1)}}
	}
	check := func(tracker *tracker, want string, batches ...listed) {
		t.Helper()
		var got []string
		for _, r := range tracker.take(noon, batches) {
			got = append(got, fmt.Sprintf("%d:%d:%v", r.ID, r.Done, r.over()))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("the rows are %v, want %s", got, want)
		}
	}
	mine := newTracker(selection{owners: []string{"ana"}})
	check(mine, "2:0:false 3:1:false", batch(3, "c", 1), batch(2, "b", 2), batch(1, "old", 0))
	check(mine, "2:2:true 3:1:false 4:2:true", batch(4, "brief", 0), batch(3, "c", 1), batch(2, "b", 0), batch(1, "old", 0))
	check(mine, "2:2:true 4:2:true 5:1:false", batch(5, "c", 1)) // after a restart
	check(mine, "2:2:true 4:2:true 5:1:true")
	if end := whenOver(scene{Rows: mine.take(noon, nil)}); end == nil || end.status != 1 {
		t.Errorf("a batch whose end was not seen gives %v", end)
	}
	check(newTracker(selection{names: []string{"a"}}), "2:2:true", batch(3, "b", 1), batch(2, "a", 0), batch(1, "a", 0))
	check(newTracker(selection{names: []string{"a"}}), "2:2:true", batch(3, "a+9", 1), batch(2, "a+2", 0), batch(1, "a+1", 0))
	check(newTracker(selection{names: []string{"a"}}), "1:1:false", batch(2, "a+2", 0), batch(1, "a+1", 1))
}

func TestExitConditions(t *testing.T) {
	betweenNodes := row{DAG: true, counts: counts{Total: 2, Done: 1}}
	for _, c := range []struct {
		row  row
		hold string
	}{
		{row{counts: counts{Total: 2, Done: 1, Failed: 1}, Finished: noon}, "all,done any,done none,active none,idle none,held"},
		{row{counts: counts{Total: 2, Done: 1, Removed: 1}, Finished: noon}, "any,done none,active none,idle none,held"},
		{row{counts: counts{Total: 2, Held: 2}}, "all,active all,held any,active any,held none,done none,idle"},
		{betweenNodes, "any,active any,done none,idle none,held"},
	} {
		for _, grouper := range []string{"all", "any", "none"} {
			for _, state := range []string{"active", "done", "idle", "held"} {
				text := grouper + "," + state
				parsed, err := parseCondition(text)
				if got := parsed.holds(scene{Rows: []row{c.row}}); err != nil || got != strings.Contains(c.hold, text) {
					t.Errorf("%s is %v for %+v: %v", text, got, c.row.counts, err)
				}
			}
		}
	}
}
