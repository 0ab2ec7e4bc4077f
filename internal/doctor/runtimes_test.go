package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestOnlyASelfTestThatCanBeLeftOutIsSaidToBe(t *testing.T) {
	for test, want := range map[string]bool{"Podman": true, "SIF": false} {
		slot := classad.NewAd()
		slot.SetValue(test+"OfflineReason", classad.String("it broke"))
		said := fmt.Sprint(Runtimes([]*classad.Ad{slot}).Problems)
		if !strings.Contains(said, "it broke") || strings.Contains(said, "STARTD_SELF_TESTS") != want {
			t.Errorf("%s: %s", test, said)
		}
	}
}

func TestAnEngineThatIsWithheldIsNoFault(t *testing.T) {
	slot := classad.NewAd()
	slot.SetValue("DockerOfflineReason", classad.String(job.Withheld+"; set DOCKER"))
	if s := Runtimes([]*classad.Ad{slot}); s.Verdict() != "ok" || !strings.Contains(s.Summary, "set DOCKER") {
		t.Errorf("got %+v", s)
	}
}
