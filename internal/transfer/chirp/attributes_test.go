package chirp

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

func adOf(t *testing.T, text string) *classad.Ad {
	t.Helper()
	ad, err := classad.ParseAd("[" + text + "]")
	if err != nil {
		t.Fatal(err)
	}
	return ad
}

func TestWhichAttributesAJobMaySet(t *testing.T) {
	for _, c := range []struct{ ad, allowed, refused string }{
		{``, "Progress Phase JobProgress NumEvents LastEpoch RequestMemory JobBatchName ChirpX",
			"Cmd IWD UserLog In Out Err Args Arguments Env Environment TransferOutput TransferOutputRemaps TransferInput OutputDestination " +
				"NotifyUser JobNotification Owner JobStatus WantIOProxy WantRemoteIO StreamOut ExitCode Requirements PeriodicRemove " +
				"JobLeaseDuration AccountingGroup ShouldTransferFiles MATCH_EXP_Name DAGManNodesLog HoldReason"},
		{`Out = strcat(Dir, "/out"); Dir = MY.Base; Other = Free`, "Other Free", "Dir base"},
		{`PeriodicHold = Loss > 9; Requirements = Memory > Need; RequestMemory = Need`, "Loss Need", ""},
		{`Arguments = strcat(RequestCpus)`, "RequestDisk", "RequestCpus"},
		{`Arguments = "-n $$(Count) $$([Deep + 1])"; Deep = Deeper`, "Progress", "Count Deep Deeper"},
		{`Cmd = eval(Name); Name = "X"`, "", "Progress X"},
	} {
		ad := adOf(t, c.ad)
		guard := GuardOf(ad, func(yield func(string) bool) {
			ad.All()(func(name string, _ *classad.Expr) bool { return yield(name) })
		})
		for name := range strings.FieldsSeq(c.allowed) {
			if err := guard.Permit(name, "1"); err != nil {
				t.Errorf("with [%s]: %v", c.ad, err)
			}
		}
		for name := range strings.FieldsSeq(c.refused) {
			if guard.Permit(name, "1") == nil {
				t.Errorf("with [%s], a job may set %s", c.ad, name)
			}
		}
	}
	if (Guard{}).Permit("Big", strings.Repeat("1", MaxValueBytes)) == nil {
		t.Error("a value has no limit")
	}
}

func TestWhichCommandsAJobMayUse(t *testing.T) {
	for _, c := range []struct{ knob, ad, want string }{
		{"", ``, SetDelayed},
		{"", `WantIOProxy = true`, "get_job_attr set_job_attr ulog set_job_attr_delayed put"},
		{"", `WantIOProxy = true; WantRemoteIO = false; WantDelayedUpdates = false`, "get_job_attr set_job_attr ulog"},
		{"", `WantIOProxy = true; WantRemoteUpdates = false`, "get_job_attr set_job_attr_delayed put"},
		{"", `WantRemoteUpdates = true; WantRemoteIO = true`, "get_job_attr set_job_attr ulog set_job_attr_delayed"},
		{"ENABLE_CHIRP", `WantIOProxy = true`, ""},
		{"ENABLE_CHIRP_IO", `WantIOProxy = true`, "get_job_attr set_job_attr ulog set_job_attr_delayed"},
		{"ENABLE_CHIRP_UPDATES", `WantIOProxy = true`, "get_job_attr set_job_attr_delayed put"},
		{"ENABLE_CHIRP_DELAYED", ``, ""},
	} {
		cfg, err := config.Load(config.Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV", "_CONDOR_" + c.knob + "=false"}})
		if err != nil {
			t.Fatal(err)
		}
		site, err := LoadSite(cfg)
		var allowed []string
		for _, command := range []string{Get, Set, Log, SetDelayed, "put"} {
			if site.Permit(job.Of(adOf(t, c.ad)), command) == nil {
				allowed = append(allowed, command)
			}
		}
		if got := strings.Join(allowed, " "); err != nil || got != c.want {
			t.Errorf("with [%s] and %s off: got %q (%v), want %q", c.ad, c.knob, got, err, c.want)
		}
	}
}
