package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func stage(ctx context.Context, request *wire.Stage, peer io.ReadWriter) *wire.TaskReply {
	staged, err := fillSandbox(ctx, request, peer)
	return &wire.TaskReply{Staged: staged, Failure: inputFailure(err)}
}

func inputFailure(err error) *wire.Failure {
	if err == nil || errors.Is(err, transfer.ErrNoDirectory) {
		return failure(job.HoldBadDirectory, err)
	}
	return failure(unlessTooLarge(err, job.HoldInputTransfer, job.HoldInputTooLarge), fmt.Errorf("the transfer of input files failed: %w", err))
}

func outputFailure(err error) *wire.Failure {
	if err == nil {
		return nil
	}
	return failure(unlessTooLarge(err, job.HoldOutputTransfer, job.HoldOutputTooLarge), fmt.Errorf("the transfer of output files failed: %w", err))
}

func unlessTooLarge(err error, usual, tooLarge job.HoldCode) job.HoldCode {
	if errors.As(err, new(transfer.TooLarge)) {
		return tooLarge
	}
	return usual
}

func writeAds(request *wire.Stage) error {
	write := func(name string, ad []byte) error { return transfer.WriteAd(filepath.Join(request.Scratch, name), ad) }
	return cmp.Or(write(transfer.JobAdName, request.JobAd), write(transfer.MachineAdName, request.MachineAd))
}

func fillSandbox(ctx context.Context, request *wire.Stage, peer io.ReadWriter) (*wire.Staged, error) {
	staged := &wire.Staged{}
	if err := writeAds(request); err != nil {
		return staged, err
	}
	sandbox, err := transfer.OpenSandbox(request.Scratch, request.Plan)
	if err != nil {
		return staged, err
	}
	defer sandbox.Close()
	if peer == nil {
		_, err = transfer.SendInputs(ctx, request.Plan, sandbox)
	} else {
		err = transfer.Receive(ctx, peer, sandbox, transfer.Receiving{})
	}
	if staged.Bytes = sandbox.Bytes; err != nil || request.Plan.Listed {
		return staged, err
	}
	staged.Files, err = transfer.Stamps(request.Scratch)
	return staged, err
}

func collect(ctx context.Context, request *wire.Collect, peer io.ReadWriter, mask fs.FileMode) *wire.TaskReply {
	var sent transfer.Sent
	var err error
	if peer == nil {
		landing := transfer.NewLanding(request.Plan)
		landing.TakeOver(request.Scratch, mask)
		sent, err = transfer.SendOutputs(ctx, request.Scratch, request.Plan, request.Staged.GetFiles(), landing)
		sent.LeftBehind, err = append(sent.LeftBehind, landing.Declined...), landing.Finish(ctx, err)
	} else {
		stream := transfer.NewStream(peer, nil)
		sent, err = transfer.SendOutputs(ctx, request.Scratch, request.Plan, request.Staged.GetFiles(), stream)
		err = cmp.Or(err, stream.End())
	}
	// Only here is it certain that the sandbox will not be wanted again, for a second try or for URLs.
	done := peer == nil && len(sent.ForURLs) == 0
	return &wire.TaskReply{
		Usage: &wire.Usage{BytesOut: sent.Bytes, DiskKb: lastDiskKB(ctx, request.Scratch, done)},
		Names: sent.Files, LeftBehind: sent.LeftBehind, Urls: &wire.URLReply{Files: sent.ForURLs}, Failure: outputFailure(err),
	}
}

// serveTransfer is the access point's end. The peer is a worker, which is not trusted.
func serveTransfer(ctx context.Context, request *wire.Serve, peer io.ReadWriter, digests *transfer.Digests) *wire.TaskReply {
	if request.Request.GetOutputs() {
		landing := transfer.NewLanding(request.Plan)
		err := transfer.Receive(ctx, peer, landing, transfer.Receiving{Persist: true})
		return &wire.TaskReply{Failure: outputFailure(landing.Finish(ctx, err)), LeftBehind: landing.Declined}
	}
	if !request.Request.GetCaches() {
		digests = nil
	}
	stream := transfer.NewStream(peer, digests)
	_, err := transfer.SendInputs(ctx, request.Plan, stream)
	if err == nil {
		err = stream.End()
	}
	return &wire.TaskReply{Failure: inputFailure(err)}
}
