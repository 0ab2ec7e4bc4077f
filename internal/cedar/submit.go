package cedar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A draft is a job's ad that a client is setting, up to the limit.
type draft struct {
	ad   stream.Draft
	size int // of all that was ever set
}

func (d *draft) set(name, text string) error {
	const overhead = 64 // so that many short attributes are bounded too
	if d.size += len(name) + len(text) + overhead; d.size > job.MaxAdBytes {
		return fmt.Errorf("a job's ad is past the limit of %d MiB", job.MaxAdBytes>>20)
	}
	d.ad.Set(name, text)
	return nil
}

func (d *draft) packed() job.Packed { return d.ad.Packed() }

func (d *draft) reset() {
	d.ad.Reset()
	d.size = 0
}

// attributeOf returns a call's attribute in the syntax of a packed ad.
func attributeOf(r queueRequest) (name, text string, err error) {
	if !job.IsName(r.name) {
		return "", "", fmt.Errorf("%.60q is not an attribute name", r.name)
	}
	if text, err = stream.FromOld(r.value); err != nil {
		return "", "", fmt.Errorf("attribute %s: %w", r.name, err)
	}
	return r.name, text, nil
}

// A submission is the new jobs of a transaction. Each goes on to the schedd when the client begins the next, so only one is held here.
type submission struct {
	stream  grpc.BidiStreamingClient[wire.SubmitStep, wire.SubmitReply]
	cancel  func()
	foreign submit.Foreign

	step *wire.SubmitStep // being filled
	size int

	first, cluster int // the ids of the earliest cluster, and of the open one
	procs          int // that it has, of which the last is open
	shared, own    draft
	late           factory
	programs       programs
}

func (q *queueSession) newCluster(ctx context.Context) {
	err := q.spoiled
	if err == nil && q.submit == nil {
		err = whileBusy(ctx, func() error { return q.beginSubmit(ctx) })
	} else if err == nil {
		ctx, stop := q.whileAwaited(ctx)
		err = q.submit.nextCluster(ctx)
		stop()
	}
	if q.spoil(err) != nil {
		q.putFailure(err)
		return
	}
	q.PutInt(int64(q.submit.cluster))
}

func (q *queueSession) beginSubmit(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	owner, _ := account.Split(q.user)
	s := &submission{cancel: cancel, foreign: submit.Foreign{Owner: owner, Knob: q.env.Current().Get}, step: &wire.SubmitStep{Key: rand.Text()}}
	if s.stream, err = q.queue.Submit(ctx); err == nil {
		err = s.nextCluster(ctx)
	}
	if err != nil {
		cancel()
		return err
	}
	s.first, q.submit = s.cluster, s
	return nil
}

func (q *queueSession) newProc(cluster int) {
	if err := q.spoil(q.submit.checkOpen(cluster)); err != nil {
		q.putResult(0, err)
		return
	}
	if q.spoiled == nil {
		q.spoiled = q.submit.endJob()
	}
	q.PutInt(int64(q.submit.procs))
	q.submit.procs++
}

func (s *submission) checkOpen(cluster int) error {
	if s == nil || cluster != s.cluster {
		return fmt.Errorf("cluster %d is not the newest of this transaction", cluster)
	}
	return nil
}

func (s *submission) set(r queueRequest) error {
	if err := s.checkOpen(r.id.Cluster); err != nil {
		return err
	}
	name, text, err := attributeOf(r)
	switch {
	case err != nil:
		return err
	case r.id.Proc == job.AllProcs && s.procs <= 1:
		return s.shared.set(name, text)
	case r.id.Proc == s.procs-1:
		return s.own.set(name, text)
	}
	return fmt.Errorf("%s cannot be set for %v, since a transaction must describe its jobs in order", name, r.id)
}

func (s *submission) nextCluster(ctx context.Context) error {
	if err := s.endCluster(ctx); err != nil {
		return err
	}
	s.step.Reserve = true
	reply, err := s.ask()
	s.cluster, s.procs, s.late = int(reply.GetReserved()), 0, factory{}
	s.programs.area, s.programs.open = reply.GetArea(), ""
	s.shared.reset()
	return err
}

func (s *submission) endCluster(ctx context.Context) error {
	if s.late.digest != "" {
		return s.expand(ctx)
	}
	return s.endJob()
}

// endJob passes on the open job, if there is one, and before the first its cluster's ad.
func (s *submission) endJob() error {
	defer s.own.reset()
	if s.procs == 1 {
		if err := s.addCluster(s.shared.packed()); err != nil {
			return err
		}
	}
	if s.procs == 0 {
		return nil
	}
	return s.addJob(s.own.packed())
}

func (s *submission) addCluster(ad job.Packed) error {
	ad, err := s.foreign.Cluster(ad)
	if err == nil {
		ad, err = s.withProgram(ad)
	}
	s.step.Shared, s.size = string(ad), s.size+len(ad)
	return err
}

func (s *submission) addJob(own job.Packed) error {
	own, err := s.foreign.Job(own)
	if err != nil {
		return err
	}
	s.step.Jobs = append(s.step.Jobs, string(own))
	if s.size += len(own) + 8; s.size < wire.BatchBytes {
		return nil
	}
	return s.send()
}

func (s *submission) send() error {
	err := s.stream.Send(s.step)
	s.step, s.size = &wire.SubmitStep{}, 0
	if errors.Is(err, io.EOF) {
		_, err = s.stream.Recv() // the schedd ended the stream, and this is why
	}
	return err
}

func (s *submission) ask() (*wire.SubmitReply, error) {
	if err := s.send(); err != nil {
		return nil, err
	}
	return s.stream.Recv()
}

func (s *submission) commit(ctx context.Context) (warning string, _ error) {
	if err := s.endCluster(ctx); err != nil {
		return "", err
	}
	if err := s.programs.close(); err != nil {
		return "", err
	}
	s.step.Commit = true
	reply, err := s.ask()
	return strings.Join(append(s.foreign.Warnings, reply.GetWarnings()...), "\n"), err
}
