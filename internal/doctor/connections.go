package doctor

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Links is what came of calling the daemons.
type Links struct {
	// Stopped is set if nothing answers where this machine's master would, and Dormant if any tool would then start it.
	Stopped, Dormant bool
	Host             string
	Daemons          []Daemon // those of DAEMON_LIST
	Calls            []Call
	Slots            []*classad.Ad // this machine's, as the manager has them
	SlotsKnown       bool
	Schedds          []*classad.Ad // this machine's, likewise
	Managers         []*classad.Ad // the pool's
}

// A Daemon is one of this machine's.
type Daemon struct {
	Subsystem, Log string
	State          string // as the master gives it, or "" if it would not
}

// A Call is one try at a daemon.
type Call struct {
	To      string
	Failure string
	Remote  bool
	// Identity is whom the daemon took the caller for, and Refusal what it then would not allow.
	Identity, Refusal string
}

// Connections judges the daemons and the way to them.
func Connections(facts Links) Section {
	s := Section{Name: "connections"}
	switch {
	case facts.Stopped && facts.Dormant:
		return s.skip("the pool is not running, and starts when a job is submitted")
	case facts.Stopped:
		s.fail("start them with `kuntur up`", "this machine's daemons are not running")
	}
	for _, d := range facts.Daemons {
		switch d.State {
		case "", "Alive":
		case "Hold":
			s.warn("turn it on with `condor_on -"+strings.ToLower(d.Subsystem)+"`", "the %s has been turned off", d.Subsystem)
		default:
			s.fail("see the end of "+d.Log, "the %s is not serving: its state is %s", d.Subsystem, d.State)
		}
	}
	for _, call := range facts.Calls {
		s.judgeCall(call)
	}
	s.judgeCandidates(facts.Managers)
	for _, ad := range facts.Schedds {
		if schedd := job.Of(ad); schedd.Int("FullQueueJobs") > 0 && schedd.Int("TotalJobAds") >= schedd.Int("FullQueueJobs") {
			s.warn("remove the jobs that will never run, or raise FULL_QUEUE_JOBS if the machine has the memory",
				"the queue is full, so submits wait: it has %s, and FULL_QUEUE_JOBS is %d", phrase.Count(schedd.Int("TotalJobAds"), "job"), schedd.Int("FullQueueJobs"))
		}
	}
	startd := slices.IndexFunc(facts.Daemons, func(d Daemon) bool { return d.Subsystem == "STARTD" && d.State != "Hold" })
	switch {
	case startd < 0 || !facts.SlotsKnown || facts.Stopped:
	case len(facts.Slots) == 0:
		s.fail("see the end of "+facts.Daemons[startd].Log, "the manager knows no slot of %s, so no job can run here", facts.Host)
	default:
		s.judgeSlots(facts.Slots)
	}
	return s
}

func (s *Section) judgeCall(call Call) {
	switch _, cause, leaderless := strings.Cut(call.Failure, wire.Leaderless); {
	case leaderless:
		if !slices.ContainsFunc(s.Problems, func(p source.Problem) bool { return strings.HasPrefix(p.Cause, wire.Leaderless) }) {
			s.fail("check that etcd runs at ETCD_ENDPOINTS and has its quorum, and see the candidates' CollectorLog", "%s", wire.Leaderless+cause)
		}
	case call.Failure != "" && call.Remote:
		s.fail("check that it is running, and that no firewall closes its port", "%s cannot be reached: %s", call.To, call.Failure)
	case call.Failure != "":
		s.fail("see its log, in `condor_config_val LOG`", "%s does not answer: %s", call.To, call.Failure)
	case call.Refusal != "":
		s.warn("ask the pool's administrator", "%s takes you for %s, and refuses you: %s", call.To, call.Identity, call.Refusal)
	case call.Identity != "":
		s.note("%s knows you as %s", call.To, call.Identity)
	default:
		s.note("%s answers", call.To)
	}
}

// judgeCandidates says nothing of a pool without failover, whose one manager is no leader.
func (s *Section) judgeCandidates(managers []*classad.Ad) {
	var standbys []string
	var leader *classad.Ad
	for _, ad := range managers {
		switch manager := job.Of(ad); {
		case manager.Bool("IsLeader", false):
			leader = ad
		case manager.Int("LeaderEpoch") > 0:
			standbys = append(standbys, manager.Text("Machine"))
		case !manager.Bool("IsLeader", true):
			s.warn("see its COLLECTOR_LOG", "the manager on %s is not in the election, so it could not take over", manager.Text("Machine"))
		}
	}
	switch {
	case leader == nil:
	case standbys == nil:
		s.warn("start another candidate, or add one with `kuntur invite --role manager`", "the manager on %s leads, and none stands by", job.Of(leader).Text("Machine"))
	default:
		s.note("the manager on %s leads in epoch %d, with %s standing by", job.Of(leader).Text("Machine"), job.Of(leader).Int("LeaderEpoch"), phrase.List(standbys))
	}
}

func (s *Section) judgeSlots(slots []*classad.Ad) {
	s.note("%s advertised", phrase.Count(len(slots), "slot"))
	all := func(is func(job.Attributes) bool) bool {
		return !slices.ContainsFunc(slots, func(slot *classad.Ad) bool { return !is(job.Attributes{My: slot}) })
	}
	switch first := job.Of(slots[0]); {
	case all(func(slot job.Attributes) bool { return slot.Bool("Draining", false) }):
		s.warn("reopen it with `condor_drain -cancel "+first.Text("Machine")+"`", "this machine is being drained, and takes no job")
	case all(refusesEveryJob):
		s.warn("see `condor_config_val -verbose START`", "START is false for every job at present, so none starts here")
	}
}

// refusesEveryJob cannot tell for a START that reads the job, which may be false only because there is none.
func refusesEveryJob(slot job.Attributes) bool {
	return !slot.Bool("Start", true) && len(match.Follow(slot.My, match.NamesOf("Start")).Target) == 0
}
