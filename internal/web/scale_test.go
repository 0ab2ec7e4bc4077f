package web_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func (a api) measure(b *testing.B, paths ...string) {
	for _, path := range paths {
		b.Run(strings.ReplaceAll(path, "/", ":"), func(b *testing.B) {
			for a.TB = b; b.Loop(); {
				response := a.send("GET "+path, "")
				text, err := io.ReadAll(response.Body)
				if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
					b.Fatalf("%s: %s (error: %v)", response.Status, text, err)
				}
			}
		})
	}
}

// BenchmarkRoutesAmongAMillion times each question while a million jobs wait for one busy core, and the last is held.
func BenchmarkRoutesAmongAMillion(b *testing.B) {
	for _, clusters := range []int{10, 100_000} {
		b.Run(fmt.Sprint(clusters, "_clusters"), func(b *testing.B) {
			p, each := testpool.New(b, "NUM_CPUS=1"), 1_000_000/clusters
			// A new executable begins a new cluster.
			pair := fmt.Sprintf("executable = /bin/sleep\nqueue %d\nexecutable = /bin//sleep\nqueue %[1]d\n", each)
			p.Write("a.sub", "transfer_executable = false\narguments = 3600 $(Process)\noutput = out\n"+strings.Repeat(pair, min(clusters/2, 500)))
			for range max(clusters/1000, 1) {
				p.Run("condor_submit", "-terse", "a.sub")
			}
			a, last := serve(b, p), fmt.Sprintf("%d.%d", clusters, each-1)
			a.act(`{"action": "hold", "ids": ["` + last + `"]}`)
			a.await("pool", "jobs.running jobs.idle", "1 999998")
			a.measure(b, "pool", "samples", "batches", "batches?owner=nobody", "batches?finished=true", "batches/1", "jobs", fmt.Sprintf("jobs?after=%d.0", clusters-1),
				fmt.Sprint("jobs?batch=", clusters), "jobs?state=held", "jobs?state=running", "jobs?constraint=ProcId<0", "history", "jobs/"+last,
				fmt.Sprintf("jobs/%d.0/why", clusters), "jobs/1.0/output", "machines", "shares")
		})
	}
}

// BenchmarkDAG times the graph of a DAG whose nodes all wait for one that is held. A slow answer is kept, so use -benchtime 1x.
func BenchmarkDAG(b *testing.B) {
	for _, nodes := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(nodes, "_nodes"), func(b *testing.B) {
			p := testpool.New(b)
			var text strings.Builder
			text.WriteString("JOB first held.sub\n")
			for i := range nodes / 2 {
				fmt.Fprintf(&text, "JOB map%d held.sub\nJOB sum%[1]d held.sub\nPARENT first CHILD map%[1]d\nPARENT map%[1]d CHILD sum%[1]d\n", i)
			}
			p.Write("held.sub", heldJobs+"queue\n")
			p.Write("a.dag", text.String())
			p.Run("condor_submit_dag", "a.dag")
			a := serve(b, p)
			a.await("batches/1", "held", "1")
			a.measure(b, "jobs/1.0/dag", "jobs/1.0/dag?group=150-1")
		})
	}
}
