package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// work stands for a program: it takes some seconds, reports on them, and fails for one item in so many.
const work = `#!/bin/sh
echo "item $1: read 48112 records"
for step in 1 2 3 4 5 6; do echo "step $step of 40: residual 0.0$((9000 / step))"; done
sleep $(($2 + $1 * 7 % 5))
[ $(($1 % $3)) != 3 ] || { echo "item $1: no convergence" >&2; exit 2; }
`

const worker = "executable = work.sh\nshould_transfer_files = yes\nrequest_memory = 3000\n"

func pipeline(seconds int) string {
	var text strings.Builder
	node := func(name, args string, parents ...string) {
		fmt.Fprintf(&text, "JOB %s node.sub\nVARS %[1]s args=%q\n", name, args)
		if len(parents) > 0 {
			fmt.Fprintf(&text, "PARENT %s CHILD %s\n", strings.Join(parents, " "), name)
		}
	}
	node("fetch_reads", "0 0 1")
	node("index_genome", "0 0 1")
	var calls []string
	for i := range 120 {
		align, call := fmt.Sprint("align_", i), fmt.Sprint("call_", i)
		node(align, fmt.Sprintf("%d %d 200", i, seconds), "fetch_reads", "index_genome")
		node(call, fmt.Sprintf("%d %d 1", i, 10*seconds), align)
		calls = append(calls, call)
	}
	node("quality_check", "0 0 1", "fetch_reads")
	node("merge", "0 1 1", calls...)
	node("report", "0 1 1", "merge", "quality_check")
	return text.String()
}

// tryBusyPool looks at every page of a shared pool with three users and three machines.
func tryBusyPool(t *testing.T, b *tab) {
	testpool.NeedIsolation(t)
	head := testpool.NewShared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD", "GROUP_NAMES = genomics, climate",
		"GROUP_QUOTA_genomics = 14", "GROUP_QUOTA_climate = 12", "GROUP_ACCEPT_SURPLUS_climate = true")
	for name, cores := range map[string]int{"andes-01": 16, "andes-02": 16, "andes-03": 8} {
		head.Join(head.Run("kuntur", "invite"), name, "--cpus", fmt.Sprint(cores), "--memory", fmt.Sprint(4096*cores))
	}
	alice, bob, carol := head.As("alice"), head.As("bob"), head.As("carol")
	for _, user := range []*testpool.Pool{alice, bob, carol} {
		user.Write("work.sh", work)
	}
	seconds := 3000 // only pictures need jobs that come and go
	if screenshots() != "" {
		seconds = 4
	}
	submit(carol, worker+"batch_name = calibrate\narguments = 0 0 1\nqueue 6")
	long := submit(alice, worker+"batch_name = assemble-contigs\narguments = 0 3000 1\nrequest_cpus = 2\noutput = contigs.$(Process).out\nqueue 2")
	held := submit(carol, worker+"batch_name = lattice-scan\narguments = 3 0 4\non_exit_hold = ExitCode != 0\non_exit_hold_reason = %q\nqueue 4",
		"No convergence; check lattice.dat")
	testpool.Await(t, "the first jobs to have had their cores", func() bool {
		return head.Run("condor_q", "-allusers", "-af", "JobStatus") == "2\n2\n5\n5\n5\n5\n"
	})
	waiting := submit(bob, worker+"batch_name = regrid-global\nrequest_memory = 200000\nqueue 8")
	alice.Write("node.sub", worker+"arguments = $(args)\naccounting_group = genomics\nqueue\n")
	dag := submitDAG(alice, "variant-calling.dag", pipeline(seconds))
	sweep := submit(bob, worker+"batch_name = monsoon-ensemble\narguments = $(Process) %d 40\naccounting_group = climate\nqueue 900", seconds)
	b.open(serve(t, alice))
	if screenshots() != "" {
		for _, done := range []int{30, 60, 90, 120} {
			b.await("$$('tr').some(row => parseInt(/(\\d+) of 900/.exec(row.innerText)?.[1]) >= %d)", done)
			if done == 60 {
				submit(carol, worker+"batch_name = bootstrap\narguments = $(Process) 2 1\nqueue 150")
			}
		}
	}

	for _, page := range []struct {
		name, path string
		shows      []string
	}{
		{"overview", "", []string{"Finished per minute", "3 machines", "lattice-scan: 4 held", "lattice.dat", "regrid-global: 8 waiting"}},
		{"batches", "batches", []string{"the latest first", "calibrate Done carol 6 of 6", "variant-calling"}},
		{"batch", "batches/" + sweep, []string{"900 jobs", "andes-0"}},
		{"batch-held", "batches/" + held, []string{"4 jobs", "lattice.dat"}},
		{"job-running", "jobs/" + long + ".0", []string{"step 6 of 40", "Memory, peak"}},
		{"job-waiting", "jobs/" + waiting + ".0", []string{"asks for 200000 MiB"}},
		{"dag", "dags/" + dag, []string{"245 nodes", "quality_check"}},
		{"machines", "machines", []string{"andes-01", "andes-03", "alice"}},
		{"shares", "shares", []string{"genomics", "climate", "carol"}},
	} {
		b.step(page.name, func(b *tab) {
			b.visit(page.path, page.shows...)
			b.inspect(page.name)
		})
	}
	b.step("a chart is read by the keyboard", func(b *tab) {
		b.visit("?span=600", "Finished per minute")
		b.tabTo("Running jobs")
		b.press(kb.ArrowLeft)
		b.await("$('.chart .cursor')")
		b.visit("machines", "By name") // which takes the focus from the chart while the page is being changed
	})
	b.step("a refusal is shown", func(b *tab) {
		b.visit("batches/"+waiting, "regrid-global")
		b.choose("Hold")
		b.see("#notice", "Could not hold")
		b.see("h1", "Idle")
		b.inspect("refusal")
	})
}
