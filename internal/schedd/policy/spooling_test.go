package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestAJobWhoseInputsNeverComeSaysSoAndStaysHeld(t *testing.T) {
	site := &Site{Interval: time.Minute}
	plain := packed(`JobStatus = 5; HoldReasonCode = 16; HoldReason = "Spooling input data files"; EnteredCurrentStatus = 6000; SUBMIT_Iwd = "/home"`)
	if !site.Concerns(job.Held, TraitsOf(plain)) {
		t.Error("it is never judged")
	}
	ad := plain + packed("PeriodicRelease = true; PeriodicRemove = true")
	judge := func(at int64) Verdict {
		return site.Judge(time.Unix(at, 0), Case{Ad: ad, Status: job.Held, Traits: TraitsOf(ad)})
	}
	if got := describe(judge(6059)); got != "until 6060" {
		t.Errorf("within the minute: %q", got)
	}
	overdue := judge(6060)
	if got := describe(overdue); !strings.HasPrefix(got, `edit HoldReason = "Spooling input data files: the client that submitted the job has not begun`) {
		t.Errorf("after it: %q", got)
	}
	if ad = ad.With(overdue.Set.Changes()); describe(judge(6061)) != "" {
		t.Errorf("once it has said so: %q", describe(judge(6061)))
	}
}
