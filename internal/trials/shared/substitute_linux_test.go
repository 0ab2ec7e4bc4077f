package shared

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A $$(NAME) leaves MATCH_NAME in the job's ad, and an expanded attribute is kept as MATCH_EXP_NAME.
func TestAWorkerCannotWriteAJobsExpandedPaths(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		alice, conn := root.As("alice"), enrol(t, root, "", "mock").dial(t, schedd)
		m := &mock{t: t, name: "mock", claims: wire.NewClaimsClient(conn)}
		sh(t, alice, "echo declared >data.LINUX; echo private >secret")
		submit(t, alice, anyMock+"transfer_input_files = data.$$(OpSys)\nqueue\n")
		run := m.take("alice")
		stream, err := wire.NewAttachClient(conn).Chirp(t.Context())
		check(t, err)
		planted := &wire.ChirpRequest{Command: "set_job_attr_delayed", Text: "ChirpNote = \"$$(exp_TransferInput)\"\n"}
		equal(t, "the update", ask(t, stream, &wire.Frame{Run: run, Chirp: planted}), "")

		// The worker comes back without the run, and so gets the job again.
		order, err := m.hello(machineAd(m.name, `EXP_TransferInput = "secret"`), &wire.Claim{Id: 2, User: "alice@" + testpool.Domain})
		for err == nil && order.GetStart() == nil {
			order, err = m.order()
		}
		check(t, err)
		got, err := m.fetch(order.GetStart().Run)
		check(t, err)
		equal(t, "the inputs", strings.TrimSpace(got), "data.LINUX=declared\n;")
	})
}
