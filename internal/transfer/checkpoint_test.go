package transfer

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestACheckpointTakesOnlyWhatItsJobDescribes(t *testing.T) {
	automatic := &wire.TransferPlan{Executable: "/bin/prog", Stdout: "out"}
	listed := &wire.TransferPlan{Executable: "/bin/prog", Listed: true, Outputs: []string{"a/state", "./"}}
	for _, c := range []struct {
		plan        *wire.TransferPlan
		item, below string
		taken       bool
	}{
		{automatic, "state", "", true},
		{automatic, StdoutName, "", true},
		{automatic, StderrName, "", false},
		{automatic, "prog", "", false},
		{automatic, JobAdName, "", false},
		{automatic, "../state", "", false},
		{listed, "a/state", "", true},
		{listed, "./", "any", true},
		{listed, "./", "prog", false},
		{listed, "a/state", "../../prog", false},
		{listed, "other", "", false},
	} {
		sink, err := OpenCheckpoint(t.TempDir(), c.plan, func(int64) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		err = sink.Put(t.Context(), Entry{Item: c.item, Below: c.below, Mode: 0o644, Size: 1}, strings.NewReader("x"))
		if sink.Close(); c.taken && err != nil || !c.taken && !errors.Is(err, syscall.EPERM) {
			t.Errorf("%q, %q: %v", c.item, c.below, err)
		}
	}
}
