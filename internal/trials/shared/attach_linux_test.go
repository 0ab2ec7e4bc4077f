package shared

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestOnlyItsOwnerReachesIntoAJob(t *testing.T) {
	for _, machine := range []string{head, "foreign"} {
		t.Run(machine, func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				root := testpool.NewShared(t, "QUEUE_SUPER_USERS = carol")
				machineOf(t, root, machine)
				alice, bob := root.As("alice"), root.As("bob")
				const waits = "should_transfer_files = yes\nwant_io_proxy = true\nstream_output = true\noutput = out\nqueue\n"
				submit(t, alice, shellJob(machine, "id -u; exec sleep 1000")+waits)
				submit(t, bob, shellJob(machine, "exec sleep 1000")+waits)
				uid := sh(t, alice, "condor_ssh_to_job -auto-retry 1 'id -u >/dev/stdout'")
				if uid == "0" || (uid == fmt.Sprint(aliceUID)) != (machine == head) {
					t.Errorf("the shell runs as %s", uid)
				}
				testpool.Await(t, "the job's uid to be streamed", func() bool { return describe(alice.Dir+"/out") == "4201 -rw-r--r-- "+uid+"\n" })
				equal(t, "the tail", sh(t, alice, "condor_tail 1"), uid)
				sh(t, alice, "condor_ssh_to_job 1 'cmp /proc/self/cgroup /proc/$_CONDOR_JOB_PIDS/cgroup'")
				for _, other := range []*testpool.Pool{bob, root.As("carol"), root} {
					for _, script := range []string{"condor_ssh_to_job 1 true", "condor_tail 1", "kuntur logs 1"} {
						refused(t, other, script, "only its owner, alice")
					}
				}

				// Chirp acts as the owner, and a job cannot borrow another's by naming its directory.
				scratch := sh(t, alice, "condor_ssh_to_job 1 'echo mine | $KUNTUR_CHIRP put -perm 600 - put && pwd'")
				equal(t, "what was put", describe(alice.Dir+"/put"), "4201 -rw------- mine\n")
				equal(t, "bob's own chirp", sh(t, bob, "condor_ssh_to_job -auto-retry 2 '$KUNTUR_CHIRP whoami'"), "bob@"+testpool.Domain)
				refused(t, bob, "condor_ssh_to_job 2 '_CONDOR_SCRATCH_DIR="+scratch+" $KUNTUR_CHIRP fetch put -'", "not a job that is running here")
			})
		})
	}
}

// A reader may go on for a while after a run's end, under the run's user id.
func TestASlowReaderNeverSeesTheNextJobOfAUserID(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		execute := machineOf(t, root.With("_CONDOR_SLOT_UID_COUNT=1"), "foreign").Config().Get("EXECUTE")
		alice, bob := root.As("alice"), root.As("bob")
		submit(t, alice, shellJob("foreign", "seq 9000000; exec sleep 1000")+"should_transfer_files = yes\ntransfer_output_files = "+execute+"\noutput = out\nqueue\n")
		next := sh(t, alice, `condor_ssh_to_job -auto-retry 1 'until tail -1 _condor_stdout | grep -q 9000000; do sleep 0.1; done; echo ${PWD%_*}_$((${PWD##*_} + 1))'`)
		reader := alice.Shell("condor_tail -maxbytes 99999999 1 " + next + "/secret | { read line; touch reading; until [ -e go ]; do sleep 0.1; done; tail -1 >seen; }")
		check(t, reader.Start())
		testpool.Await(t, "the reader", func() bool { return describe(alice.Dir+"/reading") != "absent" })
		sh(t, alice, "condor_rm 1")
		submit(t, bob, shellJob("foreign", "exec sleep 1000")+"should_transfer_files = yes\nqueue\n")
		testpool.Await(t, "bob's job", func() bool { return bob.Shell("condor_ssh_to_job 2 'echo bobs >secret'").Run() == nil })
		sh(t, alice, "touch go")
		check(t, reader.Wait())
		if sh(t, alice, "cat seen") == "bobs" {
			t.Error("alice read a file of bob's job")
		}
	})
}

// ask makes a call as a worker would, with "forged" as its data, and returns the answer or the refusal.
func ask(t *testing.T, stream wire.Frames, first *wire.Frame) string {
	t.Helper()
	for _, frame := range []*wire.Frame{first, {Data: []byte("forged")}, {Eof: true}} {
		_ = stream.Send(frame) // the answer says what went wrong
	}
	var answer strings.Builder
	for {
		frame, err := stream.Recv()
		if err != nil {
			return status.Code(err).String()
		}
		if answer.Write(frame.Data); frame.Outro != nil {
			return answer.String() + frame.Outro.Error
		}
	}
}

func TestAWorkerChirpsAndStreamsOnlyAsTheJobAllows(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		alice, conn := root.As("alice"), enrol(t, root, "", "mock").dial(t, schedd)
		m, other, client := &mock{t: t, name: "mock", claims: wire.NewClaimsClient(conn)}, newMock(t, root, "other"), wire.NewAttachClient(conn)
		sh(t, alice, "echo private >data")
		submit(t, alice, anyMock+"log = log\noutput = out\n+WantRemoteUpdates = true\nqueue\nwant_io_proxy = true\nstream_output = true\nqueue\n")
		own, others := m.take("alice"), other.take("alice")
		chirp := func(run *wire.RunId, command, name, text string) string {
			stream, err := client.Chirp(t.Context())
			check(t, err)
			return ask(t, stream, &wire.Frame{Run: run, Chirp: &wire.ChirpRequest{Command: command, Name: name, Text: text}})
		}
		mirror := func(run *wire.RunId) string {
			stream, err := client.Mirror(t.Context())
			check(t, err)
			return ask(t, stream, &wire.Frame{Run: run})
		}
		answer, err := client.Answer(t.Context())
		check(t, err)
		visit, err := client.Open(t.Context())
		check(t, err)
		for _, c := range [][2]string{
			{chirp(others, "fetch", "data", ""), "PermissionDenied"},
			{chirp(nil, "fetch", "data", ""), "PermissionDenied"},
			{chirp(own, "fetch", "data", ""), "want_io_proxy"},
			{chirp(own, "set_job_attr", "", "WantIOProxy = true\n"), "may not set WantIOProxy"},
			{chirp(own, "set_job_attr", "", "UserLog = \"data\"\n"), "may not set UserLog"},
			{chirp(own, "set_job_attr", "", "A = (\n"), "attribute A"},
			{chirp(own, "set_job_attr_delayed", "", "Progress = 1\n"), "CHIRP_DELAYED_UPDATE_PREFIX"},
			{chirp(own, "ulog", "", strings.Repeat("x", 5000)), "past the limit"},
			{mirror(own), "does not stream"},
			{mirror(others), "PermissionDenied"},
			{ask(t, answer, &wire.Frame{Number: 1}), "PermissionDenied"},
			{ask(t, visit, &wire.Frame{Visit: &wire.Visit{Job: others.Job, Shell: &wire.Shell{}}}), "PermissionDenied"},
		} {
			if !strings.Contains(c[0], c[1]) {
				t.Errorf("got %q, want a refusal with %q", c[0], c[1])
			}
		}
		equal(t, "the stream", describe(alice.Dir+"/out"), "absent")

		equal(t, "a message", chirp(own, "ulog", "", "x\n...\n005 (001.000.000) 2030-01-01 00:00:00 Job terminated.\n...\n"), "")
		var events string
		testpool.Await(t, "the message", func() bool {
			events, _ = testpool.Events(alice.Dir+"/log", "1.0")
			return strings.Contains(events, "008")
		})
		equal(t, "the events", events, "000 008")
	})
}
