//go:build unix

package submit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
)

const firstJob = `Cmd = "/opt/a$(b)/run"
Iwd = "/home/u"
JobUniverse = 5
Args = "x"
Environment = "A=x HOME=/home/u"
TransferInput = "x.dat,image.sif"
Requirements = TARGET.Fast
DiskUsage = 900
Pick = 1
AcctGroup = "physics"
AcctGroupUser = "x"
AccountingGroup = "physics.x"
`

func expand(ctx context.Context, text string, items ...string) ([]string, error) {
	return expandOver(ctx, firstJob, text, items)
}

func expandOver(ctx context.Context, shared job.Packed, text string, items []string) (jobs []string, err error) {
	err = submit.Digest{Cluster: 7, Shared: shared, Text: text, Items: items}.Expand(ctx, time.Unix(0, 0), func(own job.Packed) error {
		if jobs = append(jobs, strings.Join(slices.Sorted(strings.Lines(string(own))), "")); len(jobs) > 1000 {
			return context.Canceled
		}
		return own.Check()
	})
	return jobs, err
}

func TestADigestGivesEachJobItsDifferences(t *testing.T) {
	const queue = "\nQueue 1 a from items\n"
	for text, want := range map[string][]string{
		"arguments=$(a)" + queue:                          {"", "Args = \"y\"\n"},
		"arguments=$(a)\nQueue 2 a from [1::] items":      {"Args = \"y\"\n", "Args = \"y\"\n"},
		"MY.N@=end\n$(Process)+\n$(Step)\n@end\nQueue 2 ": {"", "N = 1 + 1\n"},
		"environment=A=$(a)" + queue:                      {"", "Environment = \"HOME=/home/u A=y\"\n"},
		"transfer_input_files=$(a).dat" + queue:           {"", "TransferInput = \"image.sif,y.dat\"\n"},
		"request_cpus=$(Process)+1" + queue:               {"", "RequestCpus = 1 + 1\n"},
		"accounting_group_user=$(a)" + queue:              {"", "AccountingGroup = \"physics.y\"\nAcctGroupUser = \"y\"\n"},
		"arguments=$ENV(PATH)$(SPOOL)$(a)" + queue:        {"", "Args = \"UNDEFINEDy\"\n"},
	} {
		if got, err := expand(t.Context(), text, "x", "y"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q; error: %v", text, got, want, err)
		}
	}
}

func TestADigestReachesNothingOutsideItself(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "rows")
	if err := os.WriteFile(file, []byte("a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"include : " + file + "\nQueue 1 ":           "cannot have the line",
		"include command : mkdir " + dir + "/made\n": "cannot have the line",
		"Queue 1 a from " + file:                     "reads no user's file",
		"Queue 1 a from mkdir " + dir + "/made |":    "reads no user's file",
		"Queue 1 a matching *":                       "reads no user's file",
		strings.Repeat("a=1\n", 10_001):              "at most 10000 names",
		"Queue 10000001 ":                            "at most 10000000 jobs",
		"priority=1/(1-$(Process))\nQueue 2 ":        "job 1",
	} {
		if _, err := expand(t.Context(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("a command ran: %v", entries)
	}
}

func FuzzDigest(f *testing.F) {
	f.Add(firstJob, "FACTORY.Iwd=/d\narguments=$(a) $Fn(b) $INT(Step,%03d)\nMY.X@=end\n$(b)\n@end\n\nQueue 2 a,b from [1::] items\n", "x\x1fy\nz\x1f")
	f.Add(firstJob, "universe=parallel\nmachine_count=$(Item)\ninitialdir=$(Node)\nQueue from items", "2\n3")
	f.Add("Environment = 5\nTransferInput = A\nRequestMemory = {}\n", "environment=A=$(Step)\ntransfer_input_files=$(Step)\nrequest_gpus=$(Step)\nQueue 2 ", "")
	f.Fuzz(func(t *testing.T, shared, text, items string) {
		if job.Packed(shared).Check() != nil {
			return
		}
		jobs, err := expandOver(t.Context(), job.Packed(shared), text, strings.Split(items, "\n"))
		if last := len(jobs) - 1; err != nil && last >= 0 && job.Packed(jobs[last]).Check() != nil {
			t.Errorf("%q is no ad: %v", jobs[last], err)
		}
	})
}

// Even its first job could take hours, in a daemon.
func TestADigestStopsWithinAJob(t *testing.T) {
	var text strings.Builder
	for i := range 12 {
		fmt.Fprintf(&text, "m%d=$(m%d)$(m%[2]d)$SUBSTR(none,$RANDOM_CHOICE(0))\n", i+1, i)
	}
	for i := range 3000 {
		fmt.Fprintf(&text, "MY.A%d=1$(m12)\n", i)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if jobs, err := expand(ctx, text.String()+"Queue 1 "); jobs != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("it made %q, with the error %v", jobs, err)
	}
}
