//go:build unix

package submit

import (
	"maps"
	"os"
	"strings"
	"testing"
)

// TestRecorded compares whole ads with those that HTCondor made.
func TestRecorded(t *testing.T) {
	contents, err := os.ReadFile("testdata/recorded.txt")
	if err != nil {
		t.Fatal(err)
	}
	base := jobText{}
	for _, block := range strings.Split(strings.ReplaceAll(string(contents), "␞", "\x1e"), "\n\n")[1:] {
		file, want, isRefused := parseRecord(block, base)
		if len(base) == 0 {
			base = want[0]
		}
		var got recorder
		if _, err := generate(t, file, testHost(), Options{DryRun: true}, &got); isRefused != (err != nil) {
			t.Errorf("%sgave the error %v; want refused = %v", file, err, isRefused)
		} else if err == nil {
			compareJobs(t, file, got.jobs, want)
		}
	}
}

func parseRecord(block string, base jobText) (file string, jobs []jobText, isRefused bool) {
	for line := range strings.SplitSeq(strings.TrimSpace(block), "\n") {
		switch name, value, _ := strings.Cut(line, "="); {
		case line[0] == '>':
			file += line[1:] + "\n"
		case line == "refused":
			isRefused = true
		case line == "job":
			jobs = append(jobs, maps.Clone(base))
		case line[0] == '-':
			delete(jobs[len(jobs)-1], line[1:])
		default:
			jobs[len(jobs)-1][name] = value
		}
	}
	return file, jobs, isRefused
}

func compareJobs(t *testing.T, file string, got, want []jobText) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%smade %d jobs; want %d", file, len(got), len(want))
		return
	}
	for i := range got {
		names := maps.Clone(got[i])
		maps.Copy(names, want[i])
		for name := range names {
			if got[i][name] != want[i][name] && !isAmong(name, "ProcId QDate EnteredCurrentStatus CondorVersion CondorPlatform") {
				t.Errorf("%sgave job %d %s = %s; want %s", file, i, name, got[i][name], want[i][name])
			}
		}
	}
}
