package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// fetch takes the result of staging, and adds the inputs that have URLs.
func (r *run) fetch(staged *wire.TaskReply, err error) (*wire.TaskReply, error) {
	files := r.setup.stage.Plan.GetUrls().GetDownloads()
	if err != nil || staged.Failure != nil || len(files) == 0 {
		return staged, err
	}
	bytes, failure, err := r.moveURLs(r.asked, files, false)
	if staged.Staged.Bytes += bytes; err != nil || failure != nil {
		staged.Failure = failure
		return staged, err
	}
	settled, err := r.porter().step(r.asked, &wire.URLTask{Step: wire.URLTask_SETTLE, Files: files}, nil)
	staged.Failure, staged.Staged.Files = settled.GetFailure(), settled.GetStaged().GetFiles()
	for _, file := range files {
		switch launch, local := r.setup.launch, urls.Local(r.setup.stage.Scratch, file); {
		case file.Executable && r.setup.wrapper != "":
			launch.Argv[1] = local
		case file.Executable:
			launch.Path, launch.Argv[0] = local, local
		case file.Stdin:
			launch.Stdin = local
		}
	}
	return staged, err
}

// deliver takes the result of collecting, and sends the outputs that were passed over there for having URLs.
func (r *run) deliver(collected *wire.TaskReply, err error) (*wire.TaskReply, error) {
	files := collected.GetUrls().GetFiles()
	if err != nil || len(files) == 0 {
		return collected, err
	}
	bytes, failure, err := r.moveURLs(r.wanted, files, true)
	collected.Usage.BytesOut += bytes
	collected.Failure = cmp.Or(collected.Failure, failure)
	return collected, err
}

func (r *run) porter() porter {
	s := r.link.startd
	return porter{
		startd: s, as: r.as.Account, dir: r.setup.stage.Scratch, variables: r.setup.launch.Env, limit: s.tuned().urls.lifetime,
		cpus: job.Of(r.Slot).Int("Cpus"), memoryKB: s.tuned().enforce.limitsOf(r.Job, r.Slot, s.personal()).memory.kb,
	}
}

// A route is how some files go.
type route struct {
	handler
	signed bool
}

// routeFor prefers the job's plug-in to the site's, and that to what is built in.
func (r *run) routeFor(address job.URL) (route, error) {
	s, known := r.link.startd, r.link.catalogue.Load()
	find := func(method string) (handler, bool) {
		if name := r.setup.stage.Plan.Urls.Plugins[method]; name != "" {
			return handler{program: filepath.Join(r.setup.stage.Scratch, name), multiple: true, brought: true}, true
		}
		found, ok := known.handlers[method]
		return found, ok
	}
	found, ok := find(address.Method())
	signed := !ok && address.InBucket() && s.tuned().urls.signs
	if signed {
		found, ok = find("https")
	}
	switch {
	case !s.tuned().urls.enabled:
		return route{}, errors.New("ENABLE_URL_TRANSFERS is false on this machine")
	case !ok:
		return route{}, fmt.Errorf("this machine has no plug-in for %s://; bring one with transfer_plugins", address.Method())
	case found.program == "" && strings.Contains(address.Scheme(), "+"):
		return route{}, errors.New("its scheme names a stored credential, which only a plug-in could find")
	}
	return route{found, signed}, nil
}

// A batch is files that take one step together.
type batch struct {
	route
	files []*wire.URLFile
}

// batches groups files by their route. The failure is that of the first that has none.
func (r *run) batches(files []*wire.URLFile, upload bool) (batches []*batch, first *wire.Failure) {
	const mostInBatch = 500 // whose signed URLs fit in one message, even with long tokens
	open := map[route]*batch{}
	for _, file := range files {
		way, err := r.routeFor(job.URL(file.Url))
		if err == nil && file.Item == "" {
			err = errors.New("it does not end in a file's name")
		}
		switch b := open[way]; {
		case err != nil:
			first = cmp.Or(first, delegate.URLFailure(upload, urls.Failed(file, upload, err)))
		case file.Directory && !way.local: // elsewhere a directory is only a part of its files' names
		case b == nil || len(b.files) == mostInBatch || way.program != "" && !way.multiple:
			open[way] = &batch{way, []*wire.URLFile{file}}
			batches = append(batches, open[way])
		default:
			b.files = append(b.files, file)
		}
	}
	return batches, first
}

// moveURLs stops at the first input that fails. An output that fails does not keep back those that go another way.
func (r *run) moveURLs(ctx context.Context, files []*wire.URLFile, upload bool) (bytes int64, _ *wire.Failure, _ error) {
	select {
	case <-r.link.catalogued: // or a job's URL might miss the plug-in that the site has for it
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
	batches, first := r.batches(files, upload)
	failed := map[route]bool{}
	for _, b := range batches {
		if failed[b.route] || first != nil && !upload {
			continue
		}
		reply, err := r.moveBatch(ctx, b, upload)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return bytes, nil, err
		}
		bytes, first, failed[b.route] = bytes+reply.Urls.GetBytes(), cmp.Or(first, reply.Failure), reply.Failure != nil
	}
	return bytes, first, nil
}

func (r *run) moveBatch(ctx context.Context, b *batch, upload bool) (*wire.TaskReply, error) {
	p, task := r.porter(), &wire.URLTask{Job: r.setup.stage.Plan.Job, Upload: upload, Files: b.files}
	if b.signed {
		reply, err := r.watched(upload, "Its S3 keys cannot be read on the access point", func(func()) (*wire.TaskReply, error) { return r.sign(ctx, task) })
		if err != nil || reply.Failure != nil {
			return reply, err
		}
	}
	switch {
	case b.program != "":
		return p.throughPlugin(ctx, b.handler, task)
	case b.local:
		return r.watched(upload, "The transfer of its file:// URLs is not moving", func(moved func()) (*wire.TaskReply, error) { return p.step(ctx, task, moved) })
	}
	// A server is not watched as a directory is. It has a time limit, and the job keeps its slot meanwhile.
	task.Env, task.TimeoutSeconds, task.Retries = p.variables, int64(p.tuned().urls.timeout.Seconds()), p.tuned().urls.retries
	limited, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	reply, err := p.step(limited, task, nil)
	if limited.Err() != nil && (err != nil || reply.Failure != nil) {
		reply, err = &wire.TaskReply{Failure: failureOf(task, errors.New("it "+outlasted(p.limit).fault))}, nil
		reply.Failure.Subcode = timeIsUp
	}
	return reply, err
}

// sign has the access point sign a task's URLs. Like a transfer, it outlasts a broken connection.
func (r *run) sign(ctx context.Context, task *wire.URLTask) (*wire.TaskReply, error) {
	var signed *wire.Signed
	lasting, failures := []codes.Code{codes.Internal, codes.ResourceExhausted, codes.Unimplemented}, 0
	err := persist(ctx, func() error {
		client, _, err := r.link.connection(ctx)
		if err != nil {
			return err
		}
		if signed, err = client.Sign(ctx, &wire.SignRequest{Run: r.ID, Upload: task.Upload, Files: task.Files}); err == nil {
			return nil
		}
		if slices.Contains(lasting, status.Code(err)) {
			failures++
		}
		if failures < mostScheddFailures {
			return errBroken
		}
		return fmt.Errorf("the access point cannot sign the job's URLs: %s", status.Convert(err).Message())
	})
	if err != nil {
		return nil, err
	}
	for i, address := range signed.Urls[:min(len(signed.Urls), len(task.Files))] {
		task.Files[i].Signed = address
	}
	return &wire.TaskReply{Failure: signed.Failure}, nil
}
