package startd

import (
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestWhatAnExitMeans(t *testing.T) {
	const (
		byCode    = "[SuccessCheckpointExitCode = 10]"
		bySignal  = "[WantFTOnCheckpoint = true; SuccessCheckpointExitBySignal = true; SuccessCheckpointExitSignal = 10]"
		onSuccess = `[WhenToTransferOutput = "ON_SUCCESS"; JobSuccessExitCode = 10]`
	)
	for _, c := range []struct {
		ad                    string
		signal                bool
		code                  int32
		checkpoint, noOutputs bool
	}{
		{byCode, false, 10, true, false},
		{byCode, true, 10, false, false},
		{byCode, false, 0, false, false},
		{bySignal, true, 10, true, false},
		{bySignal, false, 10, false, false},
		{"[WantFTOnCheckpoint = true]", false, 0, false, false},
		{"[WantFTOnCheckpoint = false; SuccessCheckpointExitCode = 10]", false, 10, false, false},
		{onSuccess, false, 10, false, false},
		{onSuccess, false, 0, false, true},
		{onSuccess, true, 10, false, true},
		{`[WhenToTransferOutput = "ON_SUCCESS"]`, false, 1, false, false},
	} {
		ad, err := classad.ParseAd(c.ad)
		if err != nil {
			t.Fatal(err)
		}
		exit := &wire.Exit{BySignal: c.signal, Code: c.code}
		if checkpoint, noOutputs := isCheckpoint(job.Of(ad), exit), wantsNoOutputs(job.Of(ad), exit); checkpoint != c.checkpoint || noOutputs != c.noOutputs {
			t.Errorf("%s with %v: checkpoint %v, no outputs %v", c.ad, exit, checkpoint, noOutputs)
		}
	}
}

func TestCheckpointsInATightLoopAreSpacedOut(t *testing.T) {
	var h history
	began := time.Unix(1e9, 0)
	now := began
	for range checkpointBurst + 60 {
		now = now.Add(h.pause(now))
	}
	if took := now.Sub(began); took != 60*checkpointPace {
		t.Errorf("they took %v", took)
	}
	if pause := h.pause(now.Add(time.Hour)); pause != 0 {
		t.Errorf("one an hour later waits %v", pause)
	}
}
