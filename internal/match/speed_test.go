package match

import (
	"os"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
)

// A cluster takes the ad of a submit file's jobs.
type cluster struct{ ad *classad.Ad }

func (*cluster) NewCluster() (int, error) { return 1, nil }
func (*cluster) Job(*classad.Ad) error    { return nil }

func (c *cluster) Cluster(_ int, shared *classad.Ad) error {
	c.ad = shared.Clone()
	return nil
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// usualJobs are what submit files say besides their executables.
var usualJobs = map[string]string{
	"default":  "",
	"sized":    "request_cpus = 2\nrequest_memory = 2G\nrequest_disk = 1G\nrank = Memory",
	"transfer": "should_transfer_files = YES\ntransfer_input_files = https://example.org/data",
	"in place": "should_transfer_files = NO",
}

// usualMatch returns a function that matches a job, as condor_submit makes it, with a slot as a startd describes it.
func usualMatch(t testing.TB, commands string) func() {
	cfg, err := config.Parse("ARCH = X86_64\nOPSYS = LINUX\nFILESYSTEM_DOMAIN = pool.test")
	must(t, err)
	text := "executable = /opt/prog\ntransfer_executable = false\n" + commands + "\nqueue"
	description, err := submit.Parse(t.Context(), "job.sub", text, submit.HostOf(cfg, t.TempDir()), submit.Options{SkipFileChecks: true})
	must(t, err)
	var jobs cluster
	_, err = description.Generate(t.Context(), &jobs)
	must(t, err)
	jobAd := jobs.ad.Child()
	jobAd.SetValue("Owner", classad.String("alice"))

	file, err := os.Open("../../classad/testdata/machine.old")
	must(t, err)
	defer file.Close()
	var slot *classad.Ad
	for slot, err = range classad.Read(file, classad.Old) {
		must(t, err)
	}
	return func() {
		if !Fits(jobAd, slot, now) || Rank(jobAd, slot, now) < 0 || Rank(slot, jobAd, now) != 10 || Consumption(jobAd, slot, now).Memory < 128 {
			t.Fatalf("the job does not match as it should: %v", jobAd)
		}
	}
}

func TestAUsualMatchAllocatesNothing(t *testing.T) {
	for name, commands := range usualJobs {
		// The least of a few, since a pool of evaluators is emptied now and then, and at random under the race detector.
		match, least := usualMatch(t, commands), 1.0
		for try := 0; least > 0 && try < 1000; try++ {
			least = min(least, testing.AllocsPerRun(1, match))
		}
		if least > 0 {
			t.Errorf("matching the %s job allocates", name)
		}
	}
}

// BenchmarkMatch asks both sides' Requirements and Rank, and how much of the slot the job takes.
func BenchmarkMatch(b *testing.B) {
	for name, commands := range usualJobs {
		match := usualMatch(b, commands)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				match()
			}
		})
	}
}
