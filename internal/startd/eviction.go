package startd

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// eviction is the machine's policy for sending a job away. With no preempt, it never does.
type eviction struct{ preempt, wantVacate, wantHold, holdReason, holdSubcode *classad.Expr }

func (k *knobs) eviction() eviction {
	expr := func(knob string) *classad.Expr {
		return cmp.Or(read(k, k.Expr, knob), classad.Literal(classad.Undefined()))
	}
	e := eviction{expr("PREEMPT"), expr("WANT_VACATE"), expr("WANT_HOLD"), expr("WANT_HOLD_REASON"), expr("WANT_HOLD_SUBCODE")}
	if value, constant := e.preempt.Constant(); constant && !value.IsTrue() {
		return eviction{}
	}
	return e
}

// judge returns the order that ends a run, if it is to end now.
func (e eviction) judge(now time.Time, slotAd, jobAd classad.Scope) (_ claims.Stop, evict bool) {
	slot := job.Attributes{My: slotAd, Target: jobAd, Now: now}
	env, retirement := classad.Env(slot), slot.Int("MaxJobRetirementTime")
	if wanted, ok := job.Of(jobAd).Value("MaxJobRetirementTime").AsInt(); ok {
		retirement = min(retirement, wanted)
	}
	if !env.Eval(e.preempt).IsTrue() || now.Unix()-slot.Int("JobStart") < retirement {
		return claims.Stop{}, false
	}
	graceful, known := env.Eval(e.wantVacate).AsBool()
	stop := claims.Stop{
		Now: known && !graceful, Status: job.Idle, Code: job.VacatePreempted,
		Why: fmt.Sprintf("The PREEMPT expression '%.1000s' of %s evaluated to TRUE", e.preempt.OldString(), slot.Text("Name")),
	}
	if env.Eval(e.wantHold).IsTrue() {
		reason, _ := env.Eval(e.holdReason).AsString()
		subcode, _ := env.Eval(e.holdSubcode).AsInt()
		reason = cmp.Or(reason, fmt.Sprintf("its WANT_HOLD expression '%.1000s' evaluated to TRUE", e.wantHold.OldString()))
		stop.Status, stop.Failure = job.Held, &wire.Failure{
			Code: int32(job.HoldByMachine), Subcode: int32(subcode), Reason: fmt.Sprintf("Error from %s: %s", slot.Text("Name"), reason),
		}
	}
	return stop, true
}

// withUsage returns a job's ad as policies see it while it runs.
func withUsage(ad *classad.Ad, usage *wire.Usage) *classad.Ad {
	ad = ad.Child()
	ad.SetValue("RemoteUserCpu", classad.Real(float64(usage.UserMicros/1e6)))
	if kb := usage.PeakMemoryKb; kb > 0 {
		ad.SetValue("ResidentSetSize", classad.Int(kb))
		ad.SetValue("ImageSize", classad.Int(kb))
		ad.SetValue("MemoryUsage", classad.Int((kb+1023)/1024))
	}
	if usage.DiskKb > 0 {
		ad.SetValue("DiskUsage", classad.Int(usage.DiskKb))
	}
	return ad
}
