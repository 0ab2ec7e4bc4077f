package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// wantQueued checks the numbers of jobs in the queue, and of submit events in a.log.
func wantQueued(t *testing.T, p *testpool.Pool, want int) {
	t.Helper()
	if got := strings.Count(p.Run("condor_q", "-af", "ProcId"), "\n"); got != want {
		t.Errorf("%d jobs are queued, want %d", got, want)
	}
	var logged int
	testpool.Await(t, "the submit events", func() bool {
		codes, _ := testpool.Events(filepath.Join(p.Dir, "a.log"), "") // there is no log until there is an event
		logged = strings.Count(codes, "000")
		return logged >= want
	})
	if logged != want {
		t.Errorf("the log has %d submit events, want %d", logged, want)
	}
}

func TestASubmitThatIsKilledQueuesNothing(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	p.Write("a.sub", "executable = /bin/true\nrequirements = false\nlog = a.log\nqueue $(jobs)\n")
	p.Run("kuntur", "up")
	submit := p.Command("condor_submit", "a.sub", "jobs=5000000")
	if err := submit.Start(); err != nil {
		t.Fatal(err)
	}
	testpool.Await(t, "some of the jobs to reach the disk", func() bool {
		info, err := os.Stat(layout.Of(p.Config()).Queue() + "-wal")
		return err == nil && info.Size() > 1<<20
	})
	wantQueued(t, p, 0)
	if err := submit.Process.Kill(); err != nil || submit.Wait() == nil {
		t.Fatalf("the submit was not cut short: %v", err)
	}
	wantQueued(t, p, 0)
	p.Kill(layout.Schedd)
	p.Run("condor_submit", "a.sub", "jobs=3")
	wantQueued(t, p, 3)
}

func idleCluster(p *testpool.Pool) job.Packed {
	var ad job.Changes
	ad.Text("Cmd", "/bin/true")
	ad.Text("Iwd", p.Dir)
	ad.Text("UserLog", filepath.Join(p.Dir, "a.log"))
	ad.Int("JobUniverse", job.Vanilla)
	ad.Bool("Requirements", false)
	return ad.Packed()
}

func TestASubmitThatLosesTheScheddHalfWayQueuesItsJobsOnce(t *testing.T) {
	t.Parallel()
	const jobs = 10_000 // enough to be sent in several messages
	p := testpool.New(t)
	p.Run("kuntur", "up")
	shared, err := idleCluster(p).Unpack(nil)
	if err != nil {
		t.Fatal(err)
	}
	client := pool.Open(p.Config())
	defer client.Close()
	tries := 0
	_, err = client.Submit(t.Context(), func(sink pool.Sink) error {
		tries++
		id, err := sink.NewCluster()
		if err == nil {
			err = sink.Cluster(id, shared)
		}
		for i := 0; i < jobs && err == nil; i++ {
			if tries == 1 && i == jobs-1 {
				p.Kill(layout.Schedd)
			}
			own := shared.Child()
			own.SetValue("Sample", classad.Int(int64(i)))
			err = sink.Job(own)
		}
		return err
	})
	if err != nil || tries < 2 {
		t.Fatalf("after %d tries: %v", tries, err)
	}
	wantQueued(t, p, jobs)
}

// A client that has not heard the answer to its commit sends everything again, under the same key.
func TestARepeatedSubmitGetsTheFirstAnswer(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	p.Run("kuntur", "up")
	submit := func(key string) (cluster int64) {
		p.Run("condor_q") // it waits for a schedd that is restarting
		conn, err := wire.Dial(layout.Of(p.Config()).Socket(layout.Schedd))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		stream, err := wire.NewQueueClient(conn).Submit(t.Context())
		var reply *wire.SubmitReply
		for _, step := range []*wire.SubmitStep{{Key: key, Reserve: true}, {Shared: string(idleCluster(p)), Jobs: []string{"", ""}, Commit: true}} {
			if err == nil {
				err = stream.Send(step)
			}
			if err == nil {
				reply, err = stream.Recv()
			}
		}
		if err != nil || len(reply.Clusters) != 1 || reply.Clusters[0].Jobs != 2 {
			t.Fatalf("the answer is %v, %v", reply, err)
		}
		return reply.Clusters[0].Id
	}
	first, again := submit("one"), submit("one")
	p.Kill(layout.Schedd)
	if afterCrash := submit("one"); again != first || afterCrash != first {
		t.Errorf("one submit became clusters %d, %d and %d", first, again, afterCrash)
	}
	wantQueued(t, p, 2)
	submit("another")
	wantQueued(t, p, 4)
}
