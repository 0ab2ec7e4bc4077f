package network

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

var seed = flag.Uint64("seed", 1, "chooses the kills and partitions")

const (
	jobsOfAKind = 500 // on each access point, with file transfer and without
	allJobs     = 4 * jobsOfAKind
	allFaults   = 60
)

// A storm deals out faults.
type storm struct {
	*rand.Rand
	machines []*machine
	daemons  map[*machine]string
	heals    map[*machine]time.Time // when each partition ends
	dealt    map[string]int
}

func TestNoJobIsLostOrRecordedTwiceThroughKillsAndPartitions(t *testing.T) {
	l := newLab(t)
	points := []*machine{l.accessPoint("access1", public), l.accessPoint("access2", public)}
	workers := []*machine{l.nativeWorker("worker1"), l.nativeWorker("worker2"), l.worker("worker3", behindNAT)}
	s := &storm{Rand: rand.New(rand.NewPCG(*seed, 0)), daemons: map[*machine]string{}, heals: map[*machine]time.Time{}, dealt: map[string]int{}}
	s.add(layout.Manager, l.manager)
	s.add(layout.Schedd, points...)
	s.add(layout.Startd, workers...)

	began := time.Now()
	for _, access := range points {
		access.user("seq 5000 >in")
		// The leases are so short that some partitions outlast them.
		const common = "arguments = $(Cluster).$(Process)\noutput = out.$(Cluster).$(Process)\njob_lease_duration = 2 + $(Process) % 2 * 600\n"
		access.submit("moved", `sleep 0.1; { echo $1; cat in; } >result.$1; echo $1`, fmt.Sprint(common, "transfer_input_files = in\nqueue ", jobsOfAKind))
		access.submit("still", `sleep 0.1; echo $1`, fmt.Sprint(common, "should_transfer_files = NO\nqueue ", jobsOfAKind))
	}
	// Faults follow the jobs' progress, not the clock, so they are spread over the run on a machine of any speed.
	ended := func() (count int) {
		time.Sleep(50 * time.Millisecond)
		s.healDue(time.Now())
		for _, access := range points {
			count += access.ends()
		}
		return count
	}
	for fault := range allFaults {
		due := (fault + 1) * allJobs * 9 / 10 / allFaults
		testpool.Await(t, fmt.Sprint(due, " jobs to end"), func() bool { return ended() >= due })
		t.Logf("%5.1fs: %s", time.Since(began).Seconds(), s.strike())
	}
	if ended() == allJobs {
		t.Error("the last faults met no job")
	}
	s.healDue(time.Now().Add(time.Hour))
	for _, access := range points {
		access.awaitEnds(allJobs / 2)
	}
	took := time.Since(began)

	for _, worker := range workers {
		worker.awaitSlots().awaitNoScratch()
	}
	for _, access := range points {
		audit(access)
	}
	events := points[0].events("") + " " + points[1].events("")
	t.Logf("seed %d: %d jobs in %.0f s, through %v; %d reruns, %d disconnections, %d reconnections", *seed, allJobs, took.Seconds(),
		s.dealt, strings.Count(events, "001")-allJobs, strings.Count(events, "022"), strings.Count(events, "023"))
}

func (s *storm) add(daemon string, machines ...*machine) {
	for _, m := range machines {
		s.machines, s.daemons[m] = append(s.machines, m), daemon
	}
}

// strike deals one fault, and says which.
func (s *storm) strike() string {
	for {
		m, other := s.machines[s.IntN(len(s.machines))], s.machines[s.IntN(len(s.machines))]
		if kind := s.try(m, other, s.IntN(8), s.Uint64()); kind != "" {
			s.dealt[kind]++
			return kind + " on " + m.name
		}
	}
}

// try returns the kind of fault that it dealt, or "" if the machine cannot have that one.
func (s *storm) try(m, other *machine, choice int, chance uint64) string {
	switch choice {
	case 0, 1:
		m.kill(s.daemons[m])
		return "kill " + s.daemons[m]
	case 2:
		m.kill(layout.Master)
		return "kill " + layout.Master
	case 3:
		m.kill(layout.Master, s.daemons[m], delegate.Name)
		return "kill all"
	case 4:
		delegates := m.processes(delegate.Name)
		if delegates == nil {
			return ""
		}
		signal(delegates[chance%uint64(len(delegates)):][:1], syscall.SIGKILL)
		return "kill " + delegate.Name
	}
	from, how, kind := everyone, silently, "silent partition"
	if choice == 5 {
		how, kind = withReset, "partition with resets"
	}
	if choice == 6 && other != m && strings.HasPrefix(other.address, "10.") {
		from, kind = other.address, "silent partition of a pair"
	}
	m.cut(from, how)
	s.heals[m] = time.Now().Add(time.Duration(200+chance%2500) * time.Millisecond)
	return kind
}

func (s *storm) healDue(now time.Time) {
	for m, due := range s.heals {
		if now.After(due) {
			m.heal()
			delete(s.heals, m)
		}
	}
}

var eventHeader = regexp.MustCompile(`(?m)^(\d{3}) \(0*(\d+)\.0*(\d+)\.`)

// audit checks each job's events, history and output.
func audit(access *machine) {
	t := access.t
	testpool.Await(t, "the queue of "+access.name+" to be empty", func() bool { return access.user("condor_q -af ClusterId") == "" })
	events, records := map[string]string{}, map[string]string{}
	for _, header := range eventHeader.FindAllStringSubmatch(access.read(access.home, "log"), -1) {
		if code := header[1]; code != "006" && code != "040" {
			events[header[2]+"."+header[3]] += code + " "
		}
	}
	for line := range strings.Lines(access.user("condor_history -af:j JobStatus ExitCode") + "\n") {
		id, record, _ := strings.Cut(line, " ")
		records[id] += record
	}
	// A delegate that is killed as it sends the outputs is the machine's fault, which event 021 tells.
	story := regexp.MustCompile(`^000 (001 (022 023 )*((021 )?004|022 024) )*001 (022 023 )*005 $`)
	input := access.read(access.home, "in")
	for i := range 2 * jobsOfAKind {
		id := fmt.Sprintf("%d.%d", 1+i/jobsOfAKind, i%jobsOfAKind)
		if !story.MatchString(events[id]) || records[id] != "4 0\n" {
			t.Errorf("job %s of %s has the events %q and the history %q", id, access.name, events[id], records[id])
		}
		if got := access.read(access.home, "out."+id); got != id+"\n" {
			t.Errorf("job %s of %s printed %q", id, access.name, got)
		}
		if i < jobsOfAKind && access.read(access.home, "result."+id) != id+"\n"+input {
			t.Errorf("job %s of %s has a wrong result", id, access.name)
		}
	}
	partial, err := filepath.Glob(filepath.Join(access.home, ".*"))
	if err != nil || partial != nil || len(events) != 2*jobsOfAKind || len(records) != 2*jobsOfAKind {
		t.Errorf("%s has %d jobs in its log, %d in its history, and the stray files %q (%v)", access.name, len(events), len(records), partial, err)
	}
}
