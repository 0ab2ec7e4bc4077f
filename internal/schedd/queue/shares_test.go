package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// checkHeld compares what a new manager would be told of the runs, while their startds are connected and after.
func (s *stage) checkHeld(want string, startds ...string) {
	s.Helper()
	for _, when := range []string{"connected", "out of reach"} {
		var told []string
		for _, held := range s.Demand(true).Held {
			for _, lot := range held.Lots {
				told = append(told, fmt.Sprintf("%dx%v %s %s", lot.Count, lot.Weight, lot.Submitter, lot.Limits))
			}
		}
		if fmt.Sprintf("%q", told) != want {
			s.Errorf("%s: the runs count as %q, want %s", when, told, want)
		}
		for _, startd := range startds {
			s.Disconnect(s.now, startd)
		}
	}
}

func TestNoEditChangesWhatARunCountsAgainst(t *testing.T) {
	s := newStage(t, "AccountingGroup = \"geo.a n\"\nConcurrencyLimits = \"db:2\"\n")
	claim := &wire.Claim{Id: 1, User: "ann@lab", Slot: "SlotWeight = 2.5\nRemoteSubmitter = \"geo.a n@lab\"\nMatchedConcurrencyLimits = \"db:2\"\n"}
	s.check(s.Report(s.now, "node", &wire.Report{Report: &wire.Report_Granted{Granted: &wire.Granted{Kind: s.kinds.lastID, Claims: []*wire.Claim{claim}}}}))
	s.act(&wire.Action{Verb: wire.Verb_EDIT, Set: "AccountingGroup = \"bio.bob\"\nMatchedConcurrencyLimits = \"solver:1000\"\nMachineAttrSlotWeight0 = -1000\n"})
	s.checkHeld(`["1x2.5 geo.a n@lab db:2"]`, "node")
	if _, err := s.site.NewAction(&wire.Action{Verb: wire.Verb_EDIT, Set: chargeAttribute + " = \"0  bob@lab\"\n"}, "ann", false); err == nil {
		t.Errorf("%s can be edited", chargeAttribute)
	}
}

func TestNoSubmitChangesWhatARunCountsAgainst(t *testing.T) {
	s := newStage(t, job.Packed(chargeAttribute+" = \"0  bob@lab\"\nMatchedConcurrencyLimits = \"solver:1000\"\n"))
	s.play("grant")
	s.checkHeld(`["1x1 ann@lab "]`, "node")
}

func TestEachNodeCountsOnceOnItsOwnTerms(t *testing.T) {
	s := newTroupe(t, "MinHosts = 1\n", "Arguments = \"other\"\nRequirements = Cpus > 0\n")
	for part, slot := range []string{"SlotWeight = 3\n", "MatchedConcurrencyLimits = \"db\"\nNegotiatorMatchExprSite = 7\n"} {
		s.check(s.Report(s.now, fmt.Sprint(part), &wire.Report{Report: &wire.Report_Granted{Granted: &wire.Granted{
			Kind: s.kinds.lastID, Share: &wire.Share{Placement: 1, Part: int32(part), Nodes: 1}, Claims: []*wire.Claim{{Id: 1, User: "ann@lab", Slot: slot}},
		}}}))
	}
	if own := job.Packed(s.Take(s.now).Orders["1"][0].GetStart().GetOwn()); job.Of(own).Int("NegotiatorMatchExprSite") != 7 ||
		!strings.Contains(string(own), "MATCH_EXP_NegotiatorMatchExprSite = 7\n") {
		t.Errorf("the second part's node starts without what START may read:\n%s", own)
	}
	s.checkHeld(`["1x3 ann@lab " "1x1 ann@lab db"]`, "0", "1")
}
