package run

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestUsageAdvisesOnlyWhenFarOff(t *testing.T) {
	ad := func(attributes string) job.Attributes {
		return job.Of(job.Packed(strings.NewReplacer("=", " = ", " ", "\n", "Wall", "LastRemoteWallClockTime", "Peak", "ResidentSetSize").Replace(attributes) + "\n"))
	}
	for attributes, want := range map[string]string{
		"RequestMemory=128":                                           "",
		"RequestMemory=8192 Wall=1 Peak=900":                          "Peak memory under 16 MiB of 8 GiB requested; no job ran long enough to time.",
		"RequestMemory=1024 Wall=3 Peak=409600":                       "Peak memory 400 MiB of 1 GiB requested; longest job 3s.",
		"RequestMemory=8192 Wall=0 Peak=409600":                       "Peak memory 400 MiB of 8 GiB requested; no job ran long enough to time. With --memory 512MB, more jobs fit at once.",
		"RequestMemory=128 Wall=5 Peak=1572864":                       "Peak memory 1.5 GiB of 128 MiB requested; longest job 5s. Use --memory 2GB, or a machine may run out.",
		"RequestMemory=128 Wall=5 Peak=409600 HoldReasonCode=34":      "Peak memory 400 MiB of 128 MiB requested; longest job 5s.",
		"RequestCpus=8 Wall=90 RemoteUserCpu=88":                      "Peak memory under 16 MiB; longest job 1m30s; up to 0.9 of 8 cpus busy. With --cpus 1, more jobs fit at once.",
		"RequestCpus=1 Wall=60 RemoteUserCpu=230":                     "Peak memory under 16 MiB; longest job 1m; up to 3.8 of 1 cpus busy. Use --cpus 4, or the jobs slow each other.",
		"RequestCpus=1 Wall=9 AllowedExecuteDuration=3600 Peak=20480": "Peak memory 20 MiB; longest job 9s of 1h allowed.",
	} {
		var said strings.Builder
		(*usage)(nil).with(ad(attributes)).tell(&said, byFlag, true)
		if got := strings.TrimSpace(said.String()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", attributes, got, want)
		}
	}
}
