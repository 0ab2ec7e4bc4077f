package cron

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

var epoch = time.Unix(1000, 0)

// play runs programs that each last for so many seconds, and returns what was done to them in 12 s.
func play(lasts int, settings Settings, atSix *Settings) string {
	var s Schedule
	var story []string
	ends := map[*Program]int{}
	s.Configure(epoch, settings)
	for second := range 12 {
		now := epoch.Add(time.Duration(second) * time.Second)
		obey := func(o Orders) bool {
			for _, p := range o.Kill {
				story, ends[p] = append(story, fmt.Sprint("kill", p.Name)), second
			}
			for _, p := range o.HangUp {
				story = append(story, fmt.Sprint("hup", p.Name))
			}
			for _, p := range o.Start {
				story, ends[p] = append(story, fmt.Sprint(p.Name, second)), second+lasts
			}
			return len(o.Kill) > 0
		}
		if second == 6 && atSix != nil {
			obey(s.Configure(now, *atSix))
		}
		for again := true; again; again = obey(s.Tick(now, func(p *Program) bool { return p.Name != "No" })) {
			for p, end := range ends {
				if end <= second {
					delete(ends, p)
					s.Ended(now, p)
				}
			}
		}
	}
	return strings.Join(story, " ")
}

func TestSchedule(t *testing.T) {
	of := func(programs ...Program) *Settings {
		s := &Settings{MaxLoad: 0.1}
		for _, p := range programs {
			p.Period, p.Path = 4*time.Second, p.Path+"/bin/x"
			s.Programs = append(s.Programs, &p)
		}
		return s
	}
	for _, c := range []struct {
		name         string
		lasts        int
		first, later *Settings
		want         string
	}{
		{"periodic", 1, of(Program{Name: "A"}), nil, "A0 A4 A8"},
		{"slow", 5, of(Program{Name: "A"}), nil, "A0 A5 A10"},
		{"hung", 99, of(Program{Name: "A", Kill: true}), nil, "A0 killA A4 killA A8"},
		{"wait for exit", 1, of(Program{Name: "A", Mode: WaitForExit}), nil, "A0 A5 A10"},
		{"once, on demand, never", 1, of(Program{Name: "A", Mode: OneShot}, Program{Name: "B", Mode: OnDemand}, Program{Name: "No"}), nil, "A0"},
		{"too heavy together", 3, of(Program{Name: "A", Load: 0.2}, Program{Name: "B", Load: 0.2}), nil, "A0 B3 A6 B9"},
		{"unchanged", 1, of(Program{Name: "A", Mode: OneShot}), of(Program{Name: "A", Mode: OneShot}), "A0"},
		{"rerun", 1, of(Program{Name: "A", Mode: OneShot}), of(Program{Name: "A", Mode: OneShot, Rerun: true}), "A0 A6"},
		{"hang-up", 99, of(Program{Name: "A", Mode: WaitForExit}), of(Program{Name: "A", Mode: WaitForExit, HangUp: true}), "A0 hupA"},
		{"changed", 99, of(Program{Name: "A"}), of(Program{Name: "A", Path: "/usr"}), "A0 killA A6"},
		{"replaced", 99, of(Program{Name: "A"}), of(Program{Name: "B"}), "A0 killA B6"},
	} {
		if got := play(c.lasts, *c.first, c.later); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func post(b *Board, p *Program, output string) (changed bool, faults []string) {
	for report, err := range Reports(strings.NewReader(output)) {
		if err == nil {
			var differs bool
			differs, err = b.Post(epoch, p, report)
			changed = changed || differs
		}
		if err != nil {
			faults = append(faults, err.Error())
		}
	}
	return changed, faults
}

func TestAdsGoToTheirSlots(t *testing.T) {
	const output = "\ufeffValue=1\r\nSlotId=1\n-s1\nValue=2\nSlotName=\"slot2@\"\n- s2 Update: false\n" +
		"Value = 3\nSlotMergeConstraint = TARGET.Cpus > 4\n-big\n# the rest\nValue=10\n- update:true\n"
	var b Board
	p := &Program{Name: "p"}
	if changed, faults := post(&b, p, output); !changed || faults != nil {
		t.Fatalf("changed: %v; faults: %q", changed, faults)
	}
	for slot, want := range map[job.Packed]int64{"SlotID = 1\n": 1, "Name = \"slot2@m\"\n": 2, "Cpus = 8\n": 3, "Name = \"slot22@m\"\n": 10} {
		if got := b.ForAll().With(b.For(epoch, slot).Changes()); got != job.Packed(fmt.Sprintf("Value = %d\nLastUpdate = 1000\n", want)) {
			t.Errorf("%q gets %q, want %d", slot, got, want)
		}
	}
	if changed, _ := post(&b, p, output); changed {
		t.Error("the same output counts as a change")
	}
	if post(&b, p, "Other = 1"); b.ForAll() != "Other = 1\nLastUpdate = 1000\n" {
		t.Errorf("a new ad did not replace the old: %q", b.ForAll())
	}
	if b.Keep(nil); b.ForAll() != "" || b.Particular() {
		t.Error("the ads outlast their program")
	}
}

func TestBadOutputIsLeftOut(t *testing.T) {
	var b Board
	_, faults := post(&b, &Program{Name: "p"}, "A = 1\nnonsense\nB = (\nC = \""+strings.Repeat("x", 2*maxLine)+"\"\nState = 1\nD = 2")
	if want := job.Packed("A = 1\nD = 2\nLastUpdate = 1000\n"); b.ForAll() != want || len(faults) != 4 || !strings.HasPrefix(faults[0], `line 2, "nonsense"`) {
		t.Errorf("got %q, with the faults %q", b.ForAll(), faults)
	}
	var flood strings.Builder
	for i := range 2 * maxTags {
		fmt.Fprintf(&flood, "A%d = 1\n-%[1]d\n", i)
	}
	if post(&b, &Program{Name: "p"}, flood.String()); len(b.notes) != maxTags {
		t.Errorf("it has %d ads", len(b.notes))
	}
}

func TestProgramsCannotMakeAnAdThatTheManagerRefuses(t *testing.T) {
	var b Board
	flood := func(name string) {
		var output strings.Builder
		for i := range 40 {
			fmt.Fprintf(&output, "A%d = %q\n-%[1]d\n", i, strings.Repeat("x", maxLine/2))
		}
		post(&b, &Program{Name: name, Prefix: name}, output.String())
	}
	flood("p")
	if _, faults := post(&b, &Program{Name: "health"}, "Healthy = true"); faults != nil {
		t.Errorf("one program has left no room for another: %q", faults)
	}
	flood("q")
	if flood("r"); len(b.ForAll()) > 600<<10 {
		t.Errorf("the ad has %d bytes", len(b.ForAll()))
	}
}

func TestSayingTheSameAgainIsNoNews(t *testing.T) {
	var b Board
	post(&b, &Program{Name: "p", Prefix: "p_"}, "A = 1")
	if got := Undated(b.ForAll()); got != "p_A = 1\n" {
		t.Errorf("got %q", got)
	}
}

func FuzzReports(f *testing.F) {
	f.Add("A = 1\nSlotName = \"s\\\"\"\n- tag update:true\nB = {1, \"x\"}\nSlotId = -2\n")
	f.Fuzz(func(t *testing.T, output string) {
		var b Board
		post(&b, &Program{Name: "p", Prefix: "p_"}, output)
		if err := b.ForAll().With(b.For(epoch, job.Packed("SlotID = 1\n")).Changes()).Check(); err != nil {
			t.Fatal(err)
		}
	})
}
