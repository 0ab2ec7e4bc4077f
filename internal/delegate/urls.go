package delegate

import (
	"context"

	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func stepURLs(ctx context.Context, task *wire.URLTask) *wire.TaskReply {
	done, err := urls.Do(ctx, task)
	reply := &wire.TaskReply{Urls: done}
	if err == nil && task.Step == wire.URLTask_SETTLE {
		reply.Staged = &wire.Staged{}
		reply.Staged.Files, err = transfer.Stamps(task.Scratch)
	}
	reply.Failure = URLFailure(task.Upload, err)
	return reply
}

// URLFailure returns the reason to hold a job whose transfer by URL has failed, or nil for no error.
func URLFailure(upload bool, err error) *wire.Failure {
	if err == nil {
		return nil
	}
	failed := inputFailure(err)
	if upload {
		failed = outputFailure(err)
	}
	failed.Subcode = urls.Subcode(err)
	return failed
}
