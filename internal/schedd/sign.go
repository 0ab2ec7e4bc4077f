package schedd

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Sign has the owner's delegate sign URLs for one of a worker's current runs. The daemon never sees the keys.
func (s *schedd) Sign(ctx context.Context, request *wire.SignRequest) (*wire.Signed, error) {
	var j *queue.Job
	startd := startdOf(ctx)
	if err := s.writer.do(ctx, func(t *turn) { j = t.queue.Running(startd, request.GetRun()) }); err != nil {
		return nil, err
	}
	if j == nil {
		return nil, errNoSuchRun
	}
	has := job.Of(j)
	if !transfer.MaySign(transfer.PlanOf(has), request.Files, request.Upload) {
		return &wire.Signed{Failure: delegate.URLFailure(request.Upload, errors.New("the job's description no longer names the objects that it was started with"))}, nil
	}
	keyFile := func(name string) string {
		if file := has.Text(name); file != "" {
			return transfer.Resolve(has.Text("Iwd"), file)
		}
		return ""
	}
	task := &wire.URLTask{Step: wire.URLTask_SIGN, Upload: request.Upload, Files: request.Files, Keys: &wire.BucketKeys{
		IdFile: keyFile("EC2AccessKeyId"), SecretFile: keyFile("EC2SecretAccessKey"), TokenFile: keyFile("EC2SessionToken"), Region: has.Text("AWSRegion"),
	}}
	var reply *wire.TaskReply
	user, err := s.accountOf(j.Cluster.Owner)
	if err == nil {
		reply, err = s.files.Do(ctx, user, delegate.Call{Task: &wire.Task{Task: &wire.Task_Urls{Urls: task}}})
	}
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	signed := &wire.Signed{Failure: reply.Failure}
	for _, file := range reply.Urls.GetFiles() {
		signed.Urls = append(signed.Urls, file.Signed)
	}
	return signed, nil
}
