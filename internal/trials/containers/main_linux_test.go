package containers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// isolated runs a test in namespaces of its own, beside the others.
func isolated(t *testing.T, needs []string, body func(*testing.T)) {
	t.Helper()
	t.Parallel()
	testpool.Need(t, append(needs, "busybox", "ldd")...)
	testpool.Isolated(t, body)
}

// notRacing skips a test under the race detector, which makes a container take seconds. The two that stay reach the same goroutines.
func notRacing(t *testing.T) {
	t.Helper()
	if testpool.Racing() {
		t.Skip("other tests show this code to the race detector")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user has a pool, and says in each submit file which image its jobs are for.
type user struct {
	*testpool.Pool
	t       *testing.T
	daemons *testpool.Pool
	image   string // the lines that do
}

var brisk = []string{"POLLING_INTERVAL=1", "SELF_TEST_RETRY_INTERVAL=1"}

// personal returns alice, with a pool of her own that has not started.
func personal(t *testing.T, settings ...string) user {
	t.Helper()
	p := testpool.NewPersonal(t, "alice", append(brisk, settings...)...)
	return user{Pool: p, t: t, daemons: p}
}

// shared returns alice in root's pool.
func shared(t *testing.T, settings ...string) user {
	t.Helper()
	root := testpool.NewShared(t, append(brisk, settings...)...)
	return user{Pool: root.As("alice"), t: t, daemons: root}
}

func (u user) with(image string) user {
	u.image = image + "\n"
	return u
}

// sh runs a script that must succeed, and returns what it printed without the last line end.
func (u user) sh(script string) string {
	u.t.Helper()
	output, err := u.Shell(script).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

func (u user) expect(script, want string) {
	u.t.Helper()
	if got := u.sh(script); got != want {
		u.t.Errorf("%s:\n got %q\nwant %q", script, got, want)
	}
}

func (u user) await(script, want string) {
	u.t.Helper()
	var got []byte
	came := false
	defer func() {
		if !came {
			queue, _ := u.Shell("condor_q -af:j JobStatus HoldReason; condor_status -l | grep Offline").CombinedOutput()
			u.t.Logf("the last answer was %q, and the queue has\n%s", got, queue)
		}
	}()
	testpool.Await(u.t, fmt.Sprintf("%s to print %q", script, want), func() bool {
		got, _ = u.Shell(script).CombinedOutput()
		return strings.TrimSuffix(string(got), "\n") == want
	})
	came = true
}

// submit queues jobs that write NAME.out and NAME.log, with no warning, and returns their cluster.
func (u user) submit(name, description string) string {
	u.t.Helper()
	if !strings.Contains(description, "\nqueue") {
		description += "\nqueue"
	}
	u.Write(name+".sub", fmt.Sprintf("%soutput = %s.out\nerror = %[2]s.out\nlog = %[2]s.log\n%s\n", u.image, name, description))
	cluster, _, _ := strings.Cut(u.sh("condor_submit -terse "+name+".sub"), ".")
	if strings.Trim(cluster, "0123456789") != "" {
		u.t.Fatalf("the submit of %s said %q", name, cluster)
	}
	return cluster
}

// script is [user.submit] for a job that is a shell script.
func (u user) script(name, script, description string) string {
	u.t.Helper()
	u.Write(name+".sh", "#!/bin/sh\n"+script+"\n")
	return u.submit(name, "executable = "+name+".sh\n"+description)
}

// settle waits until no job of a cluster is idle or running, and returns the codes and reasons of those that are held.
func (u user) settle(cluster string) string {
	u.t.Helper()
	u.await("condor_q "+cluster+" -af JobStatus | grep -vx 5", "")
	return u.sh("condor_q " + cluster + " -af HoldReasonCode HoldReason")
}

func (u user) complete(clusters ...string) {
	u.t.Helper()
	for _, cluster := range clusters {
		if held := u.settle(cluster); held != "" {
			u.t.Fatalf("cluster %s is held: %s", cluster, held)
		}
	}
}

func (u user) held(cluster, pattern string) {
	u.t.Helper()
	if got := u.settle(cluster); !regexp.MustCompile(pattern).MatchString(got) {
		u.t.Errorf("cluster %s should be held with %s, and not %q", cluster, pattern, got)
	}
	u.sh("condor_rm " + cluster + " || true")
}

// tidy waits until nothing is left of any job. The test's own namespace has every process that there is.
func (u user) tidy() {
	u.t.Helper()
	u.await("ps -eo comm | grep -E '^(kuntur_contain|sleep|ld-linux|bwrap|starter|conmon)'", "")
	u.await("ls $(condor_config_val EXECUTE)", "")
}

// makeImage returns a directory image with busybox. It has what the test's binary was linked with.
func makeImage(t *testing.T) string {
	t.Helper()
	image := filepath.Join(os.TempDir(), "image")
	command := exec.CommandContext(t.Context(), "sh", "-ec", `
		mkdir -p usr/bin dev etc proc sys tmp var/tmp .singularity.d/env
		ln -s usr/bin bin
		cp "$(command -v busybox)" bin/
		for name in sh cat sleep id ls head tr grep touch nc; do ln -s busybox bin/$name; done
		for library in $(ldd /bin/true | grep -o '/[^ ]*') $(ldd "$0" | grep -o '/[^ ]*'); do cp -L --parents $library .; done
		echo andes >etc/image
		echo root:x:0:0::/:/bin/sh >etc/passwd
		echo 'export FROM_IMAGE=yes' >.singularity.d/env/90-environment.sh
		printf '#!/bin/sh\necho entry "$@"\n' >.singularity.d/runscript
		chmod 755 .singularity.d/runscript .singularity.d/env/*
		chmod 1777 tmp && chmod a-w etc/image`, os.Args[0])
	check(t, os.Mkdir(image, 0o755))
	command.Dir = image
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("make an image: %v\n%s", err, output)
	}
	return image
}
