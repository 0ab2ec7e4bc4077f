package run

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

const (
	// A job's time is kept in whole seconds, and a small one's memory is hard to tell from that of what started it.
	briefSeconds, smallMiB = 2, 16
	// measurable picks the jobs past either, so that a run of many small ones has few ads to fetch.
	measurable = "ResidentSetSize > 16 * 1024 || LastRemoteWallClockTime >= 2"
	// steadySeconds is how long a job must run for its share of processors to mean something.
	steadySeconds = 10
)

var usageAttributes = []string{
	"ResidentSetSize", "RequestMemory", "RequestCpus", "LastRemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu", "AllowedExecuteDuration",
	"HoldReasonCode",
}

// A usage holds the most that any job of a run used, each with that job's request. What was too little to measure is 0.
type usage struct {
	PeakMiB        int64   `json:"peak_memory_mib,omitempty"`
	RequestMiB     int64   `json:"request_memory_mib,omitempty"`
	LongestSeconds int64   `json:"longest_job_seconds,omitempty"`
	AllowedSeconds int64   `json:"allowed_seconds,omitempty"`
	Cpus           float64 `json:"cpus,omitempty"`
	RequestCpus    int64   `json:"request_cpus,omitempty"`

	stopped bool // a job was held while it still grew, and its reason has the advice
}

// with returns the usage, which may be nil, with one more job's.
func (u *usage) with(has job.Attributes) *usage {
	if has.Value("LastRemoteWallClockTime").IsUndefined() { // it never ran
		return u
	}
	if u == nil {
		u = &usage{RequestMiB: has.Int("RequestMemory")}
	}
	u.stopped = u.stopped || job.HoldCode(has.Int("HoldReasonCode")) == job.HoldOutOfResources
	if peak := (has.Int("ResidentSetSize") + 1023) / 1024; peak > max(u.PeakMiB, smallMiB) {
		u.PeakMiB, u.RequestMiB = peak, has.Int("RequestMemory")
	}
	seconds := has.Int("LastRemoteWallClockTime")
	if seconds >= max(u.LongestSeconds, briefSeconds) {
		u.LongestSeconds, u.AllowedSeconds = seconds, has.Int("AllowedExecuteDuration")
	}
	if seconds >= steadySeconds {
		if tenths := (has.Int("RemoteUserCpu") + has.Int("RemoteSysCpu")) * 10 / seconds; float64(tenths)/10 >= u.Cpus {
			u.Cpus, u.RequestCpus = float64(tenths)/10, has.Int("RequestCpus")
		}
	}
	return u
}

// requests are how the user asks for memory and processors: by flags, or in a submit file.
type requests struct{ memory, cpus string }

var (
	byFlag    = requests{"--memory %s", "--cpus %d"}
	byCommand = requests{"request_memory = %s", "request_cpus = %d"}
)

// tell prints one line, unless no job ran. It advises asking for less only if all jobs did their whole work.
func (u *usage) tell(out io.Writer, by requests, complete bool) {
	if u == nil {
		return
	}
	line := "Peak memory " + size(u.PeakMiB)
	if u.PeakMiB == 0 {
		line = "Peak memory under " + size(smallMiB)
	}
	if u.RequestMiB > 0 {
		line += " of " + size(u.RequestMiB) + " requested"
	}
	if u.LongestSeconds == 0 {
		line += "; no job ran long enough to time"
	} else {
		line += "; longest job " + seconds(u.LongestSeconds)
	}
	if u.AllowedSeconds > 0 {
		line += " of " + seconds(u.AllowedSeconds) + " allowed"
	}
	if u.RequestCpus > 0 {
		line += fmt.Sprintf("; up to %.1f of %d cpus busy", u.Cpus, u.RequestCpus)
	}
	fmt.Fprintln(out, line+"."+u.advice(by, complete))
}

func (u *usage) advice(by requests, complete bool) (text string) {
	const worthSaving = 1024
	enough := int64(128)
	for enough < u.PeakMiB*5/4 {
		enough *= 2
	}
	memory := fmt.Sprintf(by.memory, strings.NewReplacer(" ", "", "i", "").Replace(size(enough))) // a submit file knows no MiB
	cpus := fmt.Sprintf(by.cpus, max(int64(u.Cpus+0.5), 1))
	switch {
	case u.stopped:
	case u.RequestMiB > 0 && u.PeakMiB > u.RequestMiB*3/2:
		text = " Use " + memory + ", or a machine may run out."
	case complete && u.RequestMiB >= worthSaving && enough*4 <= u.RequestMiB && u.PeakMiB+u.LongestSeconds > 0:
		text = " With " + memory + ", more jobs fit at once."
	}
	switch requested := float64(u.RequestCpus); {
	case requested > 0 && u.Cpus > requested*3/2+0.4:
		text += " Use " + cpus + ", or the jobs slow each other."
	case complete && requested >= 2 && u.Cpus < requested/3:
		text += " With " + cpus + ", more jobs fit at once."
	}
	return text
}

func size(mib int64) string {
	if mib < 1024 {
		return fmt.Sprint(mib, " MiB")
	}
	return strings.TrimSuffix(strconv.FormatFloat(float64(mib)/1024, 'f', 1, 64), ".0") + " GiB"
}

func seconds(n int64) string {
	span := cli.Span(job.Seconds(n))
	return span.String()
}
