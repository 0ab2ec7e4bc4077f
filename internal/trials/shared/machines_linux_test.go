package shared

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A mock is a member of the pool that says to the schedd whatever a test likes.
type mock struct {
	t      *testing.T
	name   string
	claims wire.ClaimsClient
	work   grpc.BidiStreamingClient[wire.Reports, wire.Orders]
}

func newMock(t *testing.T, inviter *testpool.Pool, name string) *mock {
	t.Helper()
	return &mock{t: t, name: name, claims: wire.NewClaimsClient(enrol(t, inviter, "", name).dial(t, schedd))}
}

// machineAd returns an ad that is true of a machine with its own domain, but for a line that replaces one of its own.
func machineAd(name, lie string) string {
	attributes := map[string]string{
		"name": fmt.Sprintf(`Name = "slot1@%s"`, name), "machine": fmt.Sprintf("Machine = %q", name), "uiddomain": fmt.Sprintf("UidDomain = %q", name),
	}
	if attribute, _, ok := strings.Cut(lie, " "); ok {
		attributes[strings.ToLower(attribute)] = lie
	}
	return strings.Join(slices.Sorted(maps.Values(attributes)), "\n") + "\nRequirements = true\nCpus = 1\nMemory = 128\nDisk = 100000000\n" +
		"ConsumptionMemory = 128\nHasFileTransfer = true\nOpSys = \"LINUX\"\nArch = \"ANY\"\n"
}

// anyMock is what a job must say to run on a mock.
const anyMock = "requirements = TARGET.Arch == \"ANY\"\nrequest_memory = 128\nshould_transfer_files = yes\nexecutable = /bin/true\ntransfer_executable = false\n"

func (m *mock) tell(reports ...*wire.Report) {
	_ = m.work.Send(&wire.Reports{Reports: reports}) // the next order says what went wrong
}

// hello connects, and returns the schedd's first order.
func (m *mock) hello(machine string, claim *wire.Claim, more ...*wire.Report) (*wire.Order, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), testpool.Patience)
	m.t.Cleanup(cancel)
	var err error
	m.work, err = m.claims.Work(ctx)
	check(m.t, err)
	hello := &wire.Hello{Name: m.name, Machine: machine}
	if claim != nil {
		hello.Claims = []*wire.Claim{claim}
	}
	m.tell(append([]*wire.Report{{Report: &wire.Report_Hello{Hello: hello}}}, more...)...)
	return m.order()
}

func (m *mock) order() (*wire.Order, error) {
	orders, err := m.work.Recv()
	if err != nil {
		return nil, err
	}
	return orders.Orders[0], nil
}

// take gets a job of a user's.
func (m *mock) take(user string) *wire.RunId {
	m.t.Helper()
	order, err := m.hello(machineAd(m.name, ""), &wire.Claim{Id: 1, User: user + "@" + testpool.Domain})
	if order.GetStart() == nil {
		m.t.Fatalf("the schedd gave no job, but %v, %v", order, err)
	}
	return order.GetStart().Run
}

func (m *mock) transfer(request *wire.TransferRequest) *wire.Parcels {
	stream, err := m.claims.Transfer(m.t.Context())
	check(m.t, err)
	check(m.t, stream.Send(&wire.Parcel{Request: request}))
	return &wire.Parcels{Stream: stream, CloseSend: stream.CloseSend}
}

// send offers entries as a run's outputs. Each file holds the word "mock".
func (m *mock) send(run *wire.RunId, headers ...*wire.Header) (*wire.TransferResult, error) {
	parcels := m.transfer(&wire.TransferRequest{Run: run, Outputs: true, Foreign: true})
	var stream strings.Builder
	for _, header := range append(headers, &wire.Header{End: true}) {
		content := map[bool]string{true: "mock"}[!header.Directory && !header.End]
		header.Size, header.Mode = int64(len(content)), header.Mode|0o644
		_, err := protodelim.MarshalTo(&stream, header)
		check(m.t, err)
		stream.WriteString(content)
	}
	_, _ = io.WriteString(parcels, stream.String()) // the answer says what went wrong
	check(m.t, parcels.CloseSend())
	_, err := io.Copy(io.Discard, parcels)
	return parcels.Result, err
}

// A listing is a sink that notes what it is sent.
type listing struct{ strings.Builder }

func (l *listing) Put(_ context.Context, entry transfer.Entry, content io.Reader) error {
	text, err := io.ReadAll(content)
	fmt.Fprintf(l, "%s=%s;", entry.Item, text)
	return err
}

func (m *mock) fetch(run *wire.RunId) (string, error) {
	var got listing
	err := transfer.Receive(m.t.Context(), m.transfer(&wire.TransferRequest{Run: run}), &got, transfer.Receiving{})
	return got.String(), err
}

func file(item, below string) *wire.Header { return &wire.Header{Item: item, Below: below} }
func dir(item, below string) *wire.Header {
	return &wire.Header{Item: item, Below: below, Directory: true, Mode: 0o755}
}

func TestAWorkerWritesOnlyTheOutputs(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		alice, m := root.As("alice"), newMock(t, root, "mock")
		const setID = 0o6755 | uint32(fs.ModeSetuid|fs.ModeSetgid)
		work := alice.Dir + "/work/"
		escapes := func(item string) []*wire.Header {
			return []*wire.Header{
				file("../x", ""), file("..", "x"), file(alice.Dir+"/x", ""), file("sub/x", ""), file("sub", "x"), file("link/x", ""), file(".ssh/keys", ""),
				file(".profile", ""), file(".ssh", "keys"), dir("new", ""), file("_condor_stderr", ""), file("_condor_stdout", "x"), file("", ""), file("x\x00", ""),
				dir(item, ""), file(item, "../x"), file(item, "../../x"), file(item, alice.Dir+"/x"), file(item, "sub/../../x"), dir(item, ".."),
				file(item, ".profile"), dir(item, ".ssh"), file(item, ".ssh/keys"), file(item, ".ssh/new"), dir(item, "link"), file(item, "link/x"),
			}
		}
		for _, c := range []struct {
			outputs string
			sent    []*wire.Header
			lands   string
		}{
			{"", append(escapes("sub"), &wire.Header{Item: "result", Mode: setID}), "result"},
			{"", []*wire.Header{{Item: "filelink", Mode: setID}}, "filelink"},
			{"transfer_output_files = result", append(escapes("other"), file("unlisted", ""), &wire.Header{Item: "result", Mode: setID}), "result"},
			{"transfer_output_files = sub", append(escapes("sub"), &wire.Header{Item: "sub", Below: "result", Mode: setID}), "sub/result"},
			{"transfer_output_files = all/", append(escapes("all/"), &wire.Header{Item: "all/", Below: "filelink", Mode: setID}), "filelink"},
		} {
			sh(t, alice, `rm -rf work; mkdir -p outside work/sub; echo hers >outside/file; for d in work work/sub; do
				mkdir $d/.ssh; echo hers | tee $d/.profile >$d/.ssh/keys; ln -s ~/outside $d/link; ln -s ~/outside/file $d/filelink; done`)
			cluster := submit(t, alice, anyMock+"initialdir = work\noutput = out\n"+c.outputs+"\nqueue\n")
			want := survey(alice.Dir)
			want[work+c.lands] = "4201 -rwxr-xr-x mock"
			result, err := m.send(m.take("alice"), c.sent...)
			check(t, err)
			if len(c.sent) > 1 && !strings.Contains(result.GetFailure().GetReason(), "not among the job's outputs") {
				t.Errorf("with %q, the result is %v", c.outputs, result)
			}
			differences(t, survey(alice.Dir), want)
			sh(t, alice, "condor_rm "+cluster)
		}
	})
}

func TestAWorkerReadsOnlyTheInputsOfItsRuns(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		alice, m, other := root.As("alice"), newMock(t, root, "mock"), newMock(t, root, "other")
		sh(t, alice, "for n in 0 1 2; do printf data$n >in$n; done")
		submit(t, alice, anyMock+"transfer_input_files = in$(Process)\nqueue 3\n")
		own, others := m.take("alice"), other.take("alice")
		got, err := m.fetch(own)
		check(t, err)
		equal(t, "its own inputs", got, "in0=data0;")
		denied := func(what string, m *mock, run *wire.RunId) {
			t.Helper()
			got, err := m.fetch(run)
			equal(t, "reading for "+what, fmt.Sprint(got, status.Code(err)), "PermissionDenied")
			_, err = m.send(run, file("x", ""))
			equal(t, "writing for "+what, fmt.Sprint(describe(alice.Dir+"/x"), " ", status.Code(err)), "absent PermissionDenied")
		}
		denied("no run", m, nil)
		denied("another machine's run", m, others)
		denied("an idle job", m, &wire.RunId{Job: others.Job + 1, Attempt: 1})
		denied("a later attempt", m, &wire.RunId{Job: own.Job, Attempt: own.Attempt + 1})

		finish := func(run *wire.RunId) {
			m.tell(&wire.Report{Report: &wire.Report_Finished{Finished: &wire.Finished{Run: run, Exit: &wire.Exit{}, ClaimEnded: true}}})
			_, err := m.order()
			check(t, err)
		}
		finish(others)
		equal(t, "a job that the wrong machine said was over", sh(t, alice, "condor_q 1.1 -af JobStatus"), "2")
		finish(own)
		denied("a finished run", m, own)
		sh(t, alice, "condor_hold 1.1")
		denied("a held job", other, others)
	})
}

func TestAWorkersWordsForgeNoEvent(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		alice, m := root.As("alice"), newMock(t, root, "mock")
		submit(t, alice, anyMock+"log = log\nqueue\n")
		const forged = "x\n...\n005 (001.000.000) 2030-01-01 00:00:00 Job terminated.\n...\nOwner = \"bob\"\n"
		order, err := m.hello(machineAd("mock", fmt.Sprintf("Name = %q", forged+"@mock")), &wire.Claim{User: "alice@pool.test", Slot: fmt.Sprintf("MyAddress = %q\n", forged)})
		check(t, err)
		run := order.GetStart().GetRun()
		m.tell(&wire.Report{Report: &wire.Report_Started{Started: &wire.Started{Run: run, Scratch: forged}}},
			&wire.Report{Report: &wire.Report_Finished{Finished: &wire.Finished{Run: run, Failure: &wire.Failure{Code: 12, Reason: forged}, ClaimEnded: true}}})
		var events string
		testpool.Await(t, "the hold", func() bool {
			events, _ = testpool.Events(alice.Dir+"/log", "")
			return strings.Contains(events, "012")
		})
		equal(t, "the events", events, "000 001 021 004 012")
		equal(t, "the job", sh(t, alice, "condor_q -af Owner JobStatus"), "alice 5")
	})
}

func TestAWorkerTakesOnlyItsUsersJobs(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		m, ad := newMock(t, root.As("bob"), "bobs"), machineAd("bobs", "")
		submit(t, root.As("alice"), anyMock+"queue\n")
		granted := func(kind uint64, user string) *wire.Report {
			return &wire.Report{Report: &wire.Report_Granted{Granted: &wire.Granted{Kind: kind, Claims: []*wire.Claim{{Id: 1, User: user}}}}}
		}
		for _, user := range []string{"alice@pool.test", "alice", ""} {
			_, err := m.hello(ad, &wire.Claim{Id: 1, User: user})
			equal(t, "a greeting with a claim for "+user, status.Code(err), codes.PermissionDenied)
			_, err = m.hello(ad, nil, granted(1, user))
			equal(t, "a grant for "+user, status.Code(err), codes.PermissionDenied)
		}
		for kind := range uint64(4) { // one of these is hers
			order, err := m.hello(ad, nil, granted(kind, "bob@pool.test"))
			check(t, err)
			equal(t, "the claim that is given back", order.GetRelease(), 1)
		}
		equal(t, "her job", sh(t, root, "condor_q -allusers -af JobStatus JobRunCount"), "1 undefined")
		submit(t, root.As("bob"), anyMock+"queue\n")
		m.take("bob")
	})
}

func TestAWorkerPosesAsNoOther(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, scheddPort)
		c, truth := enrol(t, root, "", "mock"), machineAd("mock", "")
		m := &mock{t: t, name: "mock", claims: wire.NewClaimsClient(c.dial(t, schedd))}
		collector := wire.NewManagerClient(c.dial(t, manager))
		advertise := func(name, ad, slot string) error {
			stream, err := collector.Advertise(t.Context())
			check(t, err)
			_ = stream.Send(&wire.MachineUpdate{Name: name, Ad: ad, Slots: map[string]string{"slot1": slot + "SlotID = 1\n"}}) // the answer says what went wrong
			_, err = stream.Recv()
			return err
		}
		denied := func(what string, err error) {
			t.Helper()
			if code := status.Code(err); code != codes.PermissionDenied && code != codes.InvalidArgument {
				t.Errorf("%s: %v", what, err)
			}
		}
		for _, name := range []string{head, "slot1@" + head, wire.LocalStartd, "notmock"} {
			denied("the name "+name, advertise(name, truth, ""))
		}
		for _, lie := range []string{
			`Machine = "head.pool.test"`, `mAcHiNe = "head.pool.test"`, `Name = "slot1@head.pool.test"`, `UidDomain = "pool.test"`,
			`UidDomain = TARGET.Owner is undefined ? "mock" : "pool.test"`, "Machine = undefined",
			"Machine = \"mock\"\nMACHINE = \"head.pool.test\"",
		} {
			denied("to the manager, "+lie, advertise("mock", machineAd("mock", lie), ""))
			denied("to the manager, a slot with "+lie, advertise("mock", truth, lie+"\n"))
			_, err := m.hello(machineAd("mock", lie), &wire.Claim{Id: 1})
			denied("to the schedd, "+lie, err)
			_, err = m.hello(truth, &wire.Claim{Id: 1, Slot: lie + "\n"})
			denied("to the schedd, a slot with "+lie, err)
			_, err = m.hello(truth, nil, &wire.Report{Report: &wire.Report_Machine{Machine: machineAd("mock", lie)}})
			denied("to the schedd, later, "+lie, err)
		}
		check(t, advertise("mock", truth, ""))
		equal(t, "the machines", sh(t, root, "condor_status -af Machine UidDomain"), head+" pool.test\nmock mock")

		for _, name := range []string{head, "MOCK", testpool.Domain} {
			refused(t, root.As("bob"), "kuntur join $(kuntur invite) --name "+name, "already")
		}
	})
}

func TestAnAccessPointSpeaksOnlyForItsDomain(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		collector := wire.NewManagerClient(enrol(t, root, "--role access", "ap").dial(t, manager))
		request := func(name, user string) error {
			ctx, cancel := context.WithTimeout(t.Context(), testpool.Patience)
			defer cancel()
			stream, err := collector.Request(ctx)
			check(t, err)
			_ = stream.Send(&wire.Demand{Schedd: &wire.ScheddAddress{Name: name}, Kinds: []*wire.Kind{{Id: 1, User: user, Idle: 1, Ad: "Requirements = false\n"}}})
			for check(t, stream.CloseSend()); err == nil; {
				_, err = stream.Recv()
			}
			return err
		}
		for _, c := range [][2]string{{"ap", "alice@pool.test"}, {"ap", "alice"}, {"ap", "alice@ap@pool.test"}, {head, "alice@ap"}} {
			equal(t, fmt.Sprint(c), status.Code(request(c[0], c[1])), codes.PermissionDenied)
		}
		if err := request("ap", "alice@ap"); status.Code(err) == codes.PermissionDenied {
			t.Errorf("for its own user: %v", err)
		}

		// A real one's alice is not the pool's, whatever its configuration says.
		outpost := root.With("_CONDOR_UID_DOMAIN="+testpool.Domain).Join(sh(t, root, "kuntur invite --role access"), "outpost")
		slotUID(t, said(t, outpost.As("alice"), head, "id -u; id -G"))
		ours := root.Join(sh(t, root, "kuntur invite --role access --uid-domain "+testpool.Domain), "annex")
		equal(t, "from an access point of the domain", said(t, ours.As("alice"), head, "id -un"), "alice")
	})
}
