package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Sink takes the jobs of one submit, cluster by cluster.
type Sink interface {
	// NewCluster reserves the id of the next cluster.
	NewCluster() (id int, err error)
	// Cluster gives the attributes that its jobs share, before the first of them.
	Cluster(id int, shared *classad.Ad) error
	// Job adds the cluster's next job, as what differs from the shared ad.
	Job(own *classad.Ad) error
}

// Submitted is one cluster that was queued. Its procs count from 0.
type Submitted struct{ Cluster, Jobs int }

// Submit queues all the jobs that describe gives to the sink, or none. After a lost connection it
// calls describe again, and the jobs are still queued once. With no configuration, it starts a personal pool.
func (p *Pool) Submit(ctx context.Context, describe func(Sink) error) ([]Submitted, error) {
	return p.SubmitOnce(ctx, rand.Text(), describe)
}

// SubmitOnce is [Pool.Submit] under the caller's key. If the user has ever queued jobs with it, it returns those instead.
func (p *Pool) SubmitOnce(ctx context.Context, key string, describe func(Sink) error) ([]Submitted, error) {
	var reply *wire.SubmitReply
	err := p.callStarting(ctx, layout.Schedd, OnDemand, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		reply, err = trySubmit(ctx, conn, &wire.SubmitStep{Key: key}, describe)
		return err
	})
	for _, warning := range reply.GetWarnings() {
		if p.Warn != nil {
			p.Warn(warning)
		}
	}
	return clustersOf(reply), err
}

func clustersOf(reply *wire.SubmitReply) (submitted []Submitted) {
	for _, cluster := range reply.GetClusters() {
		submitted = append(submitted, Submitted{Cluster: int(cluster.Id), Jobs: int(cluster.Jobs)})
	}
	return submitted
}

// A submission is one try of a submit.
type submission struct {
	stream grpc.BidiStreamingClient[wire.SubmitStep, wire.SubmitReply]
	step   *wire.SubmitStep // being filled
	size   int
	area   string // where the schedd will keep the files, once a cluster has been reserved
	broken error  // kept, because describe may report it in its own words
}

func trySubmit(ctx context.Context, conn *grpc.ClientConn, first *wire.SubmitStep, describe func(Sink) error) (*wire.SubmitReply, error) {
	stream, err := wire.NewQueueClient(conn).Submit(ctx)
	if err != nil {
		return nil, err
	}
	s := &submission{stream: stream, step: first}
	err = describe(s)
	if s.broken != nil {
		return nil, s.broken
	}
	if err != nil {
		return nil, final{err}
	}
	s.step.Commit = true
	return s.ask()
}

func (s *submission) NewCluster() (int, error) {
	s.step.Reserve = true
	reply, err := s.ask()
	s.area = reply.GetArea()
	return int(reply.GetReserved()), err
}

func (s *submission) Cluster(_ int, shared *classad.Ad) error {
	s.step.Shared = string(job.Pack(shared.All()))
	return s.grew(len(s.step.Shared))
}

func (s *submission) Job(own *classad.Ad) error {
	packed := job.Pack(own.Own())
	s.step.Jobs = append(s.step.Jobs, string(packed))
	return s.grew(len(packed) + 8)
}

func (s *submission) grew(bytes int) error {
	if s.size += bytes; s.size < wire.BatchBytes {
		return nil
	}
	return s.send()
}

func (s *submission) send() error {
	s.broken = s.stream.Send(s.step)
	s.step, s.size = &wire.SubmitStep{}, 0
	if errors.Is(s.broken, io.EOF) {
		_, s.broken = s.stream.Recv() // the schedd ended the stream, and this is why
	}
	return s.broken
}

func (s *submission) ask() (reply *wire.SubmitReply, _ error) {
	if s.send() == nil {
		reply, s.broken = s.stream.Recv()
	}
	return reply, s.broken
}

// Write takes the files of the submit, as package spool packs them.
func (s *submission) Write(data []byte) (int, error) {
	s.step.Files = append(s.step.Files, data...)
	return len(data), s.grew(len(data))
}
