package router

import (
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

func load(t *testing.T, route, more string) (*Router, error) {
	cfg, err := config.Parse("DAEMON_LIST = SCHEDD JOB_ROUTER\nJOB_ROUTER_ROUTE_NAMES = A\nJOB_ROUTER_ROUTE_A @=end\n" + route + "\n@end\n" + more)
	if err != nil {
		t.Fatal(err)
	}
	return Load(cfg, nil)
}

func TestWhatIsRefused(t *testing.T) {
	const fine = "UNIVERSE vanilla\n"
	for _, c := range [][3]string{
		{`[ GridResource = "batch slurm"; ]`, "", ":3: JOB_ROUTER_ROUTE_A is in the old ClassAd syntax"},
		{"SET X 1", "", "names no resource"},
		{"UNIVERSE parallel", "", "no job can be routed to universe 11"},
		{fine + "SET X (", "", "its line 2"},
		{fine + "MaxJobs = many", "", "its line 2: MaxJobs must be a whole number"},
		{fine + "FailureRateThreshold = 0", "", "must be a number above 0"},
		{fine + "JobFailureTest = (", "", "JobFailureTest is no expression"},
		{fine + "UseSharedX509UserProxy = true", "", "UseSharedX509UserProxy is not supported"},
		{fine + "Requirements = X > 1", "", "write REQUIREMENTS without the ="},
		{"GridResource = $(MY.Site)", "", "SET GridResource"},
		{`GridResource = "batch pbs"`, "", "its line 1: GridResource is refused: the batch system pbs is not supported"},
		{"GridResource = “batch slurm”", "", "the grid type “batch is not supported"},
		{fine + "batch_queue = short", "", "write SET BatchQueue VALUE"},
		{fine, "JOB_ROUTER_ENTRIES = []", "JOB_ROUTER_ENTRIES is not supported"},
		{fine, "JOB_ROUTER_ROUTE_NAMES = A B", "JOB_ROUTER_ROUTE_B is not defined"},
		{fine, "JOB_ROUTER_ROUTE_NAMES = A a", "lists a twice"},
		{fine, "JOB_ROUTER_POST_ROUTE_TRANSFORM_NAMES = T", "JOB_ROUTER_TRANSFORM_T is not defined"},
	} {
		if _, err := load(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q with %q gives %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestWhatACopyHas(t *testing.T) {
	r, err := load(t, "Most = 2 * $(SIZE)\nMaxJobs = $(Most)\nGridResource = \"batch slurm\"\nJobShouldBeSandboxed = false\nSET PeriodicRemove JobStatus == 5\nSET DAGRunId \"x\"", "SIZE = 4")
	if err != nil || r.Routes[0].MaxJobs != 8 || r.Routes[0].MaxIdleJobs != 50 {
		t.Fatalf("the router is %+v: %v", r, err)
	}
	original, err := classad.ParseAd(`[JobUniverse = 5; Cmd = "a"; UserLog = "log"; OnExitRemove = false; PeriodicHold = true; DAGManJobId = 3]`)
	if err != nil {
		t.Fatal(err)
	}
	made, err := r.Copy(time.Now(), r.Routes[0], original)
	const want = `JobUniverse = 9|Cmd = "a"|GridResource = "batch slurm"|RouteName = "A"|PeriodicRemove = JobStatus == 5|RoutedBy = "jobrouter"|RoutedJob = true|`
	if got := strings.ReplaceAll(string(job.Pack(made.All())), "\n", "|"); err != nil || got != want {
		t.Errorf("the copy is %s: %v", got, err)
	}
}
