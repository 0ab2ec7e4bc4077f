package rooster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/power"
)

var now = time.Unix(1_000_000, 0)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func settingsOf(text string) *Settings { return must(Load(must(config.Parse(text)))) }

// sleeper returns a machine with one partitionable slot, which has some lines of its own.
func sleeper(name string, cpus int, own string) *Sleeper {
	return &Sleeper{Machine: must(Parse(Record{Name: name, Slots: [][]byte{[]byte(own)}, Shared: fmt.Appendf(nil, `Machine = %q
Offline = true
Unhibernate = MachineLastMatchTime =!= undefined
PartitionableSlot = true
Cpus = %d
Memory = 1000
Disk = 1000
Requirements = TARGET.RequestCpus <= Cpus
ConsumptionCpus = TARGET.RequestCpus
ConsumptionMemory = 1
`, name, cpus)}))}
}

func jobs(count int64, own string) *negotiator.Request {
	ad := must(job.Packed(own).Unpack(must(job.Packed("RequestCpus = 1\nRequirements = true\n").Unpack(nil))))
	return &negotiator.Request{User: "ana@lab", Submitter: "ana@lab", Schedd: "ap", Ad: ad, Wanted: count, Mentions: match.FollowAll(ad).Target}
}

func namesOf(sleepers []*Sleeper) string {
	var names []string
	for _, s := range sleepers {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestWhichMachinesAreWoken(t *testing.T) {
	type scene struct {
		negotiator.Snapshot
		a, b, c *Sleeper // with 2, 4 and 2 cores
		most    int
	}
	gang := func(nodes int64) func(*scene) {
		return func(s *scene) {
			s.Requests[0].Gang = &match.Gang{Parts: []match.Part{{Ad: s.Requests[0].Ad, Nodes: nodes}}}
			s.Offers = sleeper("awake", 1, "").Offers
			s.Roots = s.Offers
		}
	}
	for _, test := range []struct {
		name       string
		jobs       int64
		own, knobs string
		change     func(*scene)
		want       string
	}{
		{name: "none for no job"},
		{name: "the largest first", jobs: 4, want: "b"},
		{name: "as many as are needed", jobs: 5, want: "b a"},
		{name: "only those that fit", jobs: 9, own: "RequestCpus = 3\n", want: "b"},
		{name: "none for a job that fits nowhere", jobs: 9, own: "Requirements = false\n"},
		{name: "by the site's rank", jobs: 1, knobs: `ROOSTER_UNHIBERNATE_RANK = Machine == "c"`, want: "c"},
		{name: "not past the site's pace", jobs: 9, change: func(s *scene) { s.most = 1 }, want: "b"},
		{name: "free slots go first", jobs: 3, change: func(s *scene) { s.Offers = sleeper("awake", 3, "").Offers }},
		{name: "then those that are waking", jobs: 3, change: func(s *scene) { s.a.Called, s.c.Called = now, now }},
		{name: "the next for one that is unwilling", jobs: 1, change: func(s *scene) { s.b = sleeper("b", 4, "Unhibernate = false\n") }, want: "a"},
		{name: "or that the site leaves", jobs: 1, knobs: `ROOSTER_UNHIBERNATE = Unhibernate && Machine != "b"`, want: "a"},
		{name: "or that serves another", jobs: 1, change: func(s *scene) { s.b.Offers[0].Serves = "bo@lab" }, want: "a"},
		{name: "or that has just failed", jobs: 9, change: func(s *scene) { s.b.Fail(now, settingsOf(""), "no") }, want: "a c"},
		{name: "which later comes last", jobs: 9, change: func(s *scene) { s.b.Fail(now.Add(-time.Hour), settingsOf(""), "no") }, want: "a c b"},
		{name: "one whose hour has come", change: func(s *scene) { s.c = sleeper("c", 2, "Unhibernate = time() >= 1000000\n") }, want: "c"},
		{name: "up to a limit", jobs: 9, own: "ConcurrencyLimits = \"db\"\n", want: "b a", change: func(s *scene) {
			s.Limit = func(string) (float64, bool) { return 5, true }
		}},
		{name: "up to a ceiling", jobs: 9, change: func(s *scene) {
			s.Standings = map[string]negotiator.Standing{"ana@lab": {Priority: 1, Ceiling: 3, HasCeiling: true}}
			s.Held = map[negotiator.Charge]int64{{Submitter: "ana@lab", Weight: 1}: 3}
		}},
		{name: "up to a quota", jobs: 9, want: "b", change: func(s *scene) {
			s.Groups, s.Size, s.Requests[0].Submitter = negotiator.Groups{"bio": {Name: "bio", Quota: 0.5, Dynamic: true}}, 8, "bio.ana@lab"
		}},
		{name: "up to the schedd's room", jobs: 9, change: func(s *scene) { s.Room = map[string]int64{"ap": 4} }, want: "b"},
		{name: "all that a parallel job lacks", jobs: 1, change: gang(7), want: "b a"},
		{name: "none for one that is too wide", jobs: 1, change: gang(10)},
	} {
		s := scene{negotiator.Snapshot{Now: now}, sleeper("a", 2, ""), sleeper("b", 4, ""), sleeper("c", 2, ""), math.MaxInt}
		if s.Requests = []*negotiator.Request{jobs(test.jobs, test.own)}; test.change != nil {
			test.change(&s)
		}
		if got := namesOf(Choose(s.Snapshot, settingsOf(test.knobs), []*Sleeper{s.c, s.a, s.b}, s.most)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestASlotThatIsMatchedSaysSoInTheFirstSlotsAd(t *testing.T) {
	record := sleeper("a", 1, "").Record
	record.Slots = [][]byte{[]byte("Unhibernate = slot2_MachineLastMatchTime > 0\n"), []byte("Fast = true\nUnhibernate = false\n")}
	s := &Sleeper{Machine: must(Parse(record))}
	chosen := Choose(negotiator.Snapshot{Now: now, Requests: []*negotiator.Request{jobs(1, "Requirements = Fast\n")}}, settingsOf(""), []*Sleeper{s}, 1)
	if first, second := s.SlotAd(0).Eval(power.LastMatch), s.SlotAd(1).Eval(power.LastMatch); len(chosen) != 1 || !first.IsUndefined() || second.String() != classad.Int(now.Unix()).String() {
		t.Errorf("%d are woken, and the slots were matched at %v and %v", len(chosen), first, second)
	}
}

func TestJobsGetMachinesThoughSomeNeverWake(t *testing.T) {
	settings := settingsOf("")
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var asleep []*Sleeper
		broken, sound := map[*Sleeper]bool{}, int64(0)
		for i := range 1 + random.IntN(12) {
			s := sleeper(fmt.Sprint("m", i), 1+random.IntN(8), "")
			if asleep, broken[s] = append(asleep, s), random.IntN(3) == 0; !broken[s] {
				sound += s.cpus
			}
		}
		waiting := 1 + random.Int64N(40)
		hopeless := max(waiting-sound, 0)
		for clock := now; clock.Sub(now) < time.Hour && waiting > hopeless; clock = clock.Add(time.Minute) {
			var coming int64
			for _, s := range asleep {
				if !s.Called.IsZero() {
					coming += s.cpus
				}
			}
			for _, s := range Choose(negotiator.Snapshot{Now: clock, Requests: []*negotiator.Request{jobs(waiting, "")}}, settings, asleep, 1+random.IntN(4)) {
				if coming >= waiting {
					t.Fatalf("seed %d: %s is woken though %d cores are coming for %d jobs", seed, s.Name, coming, waiting)
				}
				s.Called, coming = clock, coming+s.cpus
			}
			asleep = slices.DeleteFunc(asleep, func(s *Sleeper) bool {
				if s.Called.IsZero() || random.IntN(2) == 0 {
					return false
				} else if broken[s] {
					s.Fail(clock, settings, "it is unplugged")
					return false
				}
				waiting = max(waiting-s.cpus, 0)
				return true
			})
		}
		if waiting > hopeless {
			t.Errorf("seed %d: %d jobs still wait, beside %s", seed, waiting, namesOf(asleep))
		}
	}
}

func TestPacketsGoOnlyToSubnetsThatTheManagerKnows(t *testing.T) {
	settings, own := settingsOf("ROOSTER_SUBNETS = 10.2.0.0/23"), []netip.Prefix{netip.MustParsePrefix("10.1.0.7/24")}
	for address, want := range map[string]string{"10.1.0.9": "10.1.0.255", "10.2.0.9": "10.2.1.255", "10.3.0.9": "in no IPv4 subnet", "fd00::9": "in no IPv4 subnet"} {
		subnet, err := settings.SubnetOf(Record{Address: netip.MustParseAddr(address), Direct: true, Hardware: "00:16:3e:00:00:01"}, own)
		if err == nil && power.Broadcast(subnet).String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("for %s: %v, %v; want %s", address, subnet, err, want)
		}
	}
	if _, err := Load(must(config.Parse("ROOSTER_SUBNETS = 10.2.0.9/32"))); err == nil {
		t.Error("one host is taken for a subnet")
	}
}

// BenchmarkLook is one look at 1,000 sleepers for 100 kinds of job, of which the last fits them all.
func BenchmarkLook(b *testing.B) {
	snapshot, settings := negotiator.Snapshot{Now: now}, settingsOf("")
	var sleepers []*Sleeper
	for i := range 1000 {
		sleepers = append(sleepers, sleeper(fmt.Sprint("m", i), 16, ""))
	}
	for i := range 100 {
		snapshot.Requests = append(snapshot.Requests, jobs(100, fmt.Sprintf("Requirements = Memory >= %d\n", 1099-i)))
	}
	for b.Loop() {
		Choose(snapshot, settings, sleepers, math.MaxInt)
	}
}
