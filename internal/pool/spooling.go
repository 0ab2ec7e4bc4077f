package pool

import (
	"cmp"
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/spool"
)

// A SpoolingSink sends the files that the schedd is to keep, and points the ads at them: all inputs with
// -spool, and otherwise the executables of copy_to_spool.
type SpoolingSink struct {
	Sink
	ctx    context.Context
	to     *submission
	all    bool
	began  time.Time
	packer *spool.Packer // nil until there is a file

	next     job.ID
	shared   *classad.Ad // as the description has it
	changed  *classad.Ad // what spooling has changed of that
	involved bool        // some job of the cluster has files so far
}

// changes sends a job's files, and returns what that changes in its ad.
func (s *SpoolingSink) changes(ad *classad.Ad) (*classad.Ad, error) {
	if s.packer == nil {
		s.packer = spool.NewPacker(s.to)
	}
	if s.all {
		return s.packer.Spool(s.ctx, s.to.area, s.next, job.Of(ad), s.began)
	}
	return s.packer.CopyProgram(s.ctx, s.to.area, s.next, job.Of(ad))
}

// Cluster passes on the shared ad, after the files of the first job.
func (s *SpoolingSink) Cluster(id int, shared *classad.Ad) (err error) {
	s.next, s.shared, s.changed = job.ID{Cluster: id}, shared.Clone(), classad.NewAd()
	s.involved = s.all || job.Of(shared).Bool("CopyToSpool", false)
	if !s.involved {
		return s.Sink.Cluster(id, shared)
	}
	if s.changed, err = s.changes(shared); err != nil {
		return err
	}
	spooled := shared.Clone()
	for name, expr := range s.changed.All() {
		spooled.Set(name, expr)
	}
	return s.Sink.Cluster(id, spooled)
}

// Job passes on a job, after its files.
func (s *SpoolingSink) Job(own *classad.Ad) error {
	defer func() { s.next.Proc++ }()
	if !s.involved && own.Get("CopyToSpool") == nil {
		return s.Sink.Job(own)
	}
	whole, changes := s.shared.Child(), s.changed
	for name, expr := range own.Own() {
		whole.Set(name, expr)
	}
	if s.next.Proc > 0 { // the first job's files went with the cluster's ad
		var err error
		if changes, err = s.changes(whole); err != nil {
			return err
		}
	}
	return s.Sink.Job(s.differences(own, whole, changes))
}

// differences returns how a job, with its changes, differs from its cluster's ad with its own.
func (s *SpoolingSink) differences(own, whole, changes *classad.Ad) *classad.Ad {
	result := classad.NewAd()
	for name, expr := range own.Own() {
		result.Set(name, expr)
	}
	for name := range s.changed.All() {
		result.Set(name, cmp.Or(whole.Get(name), classad.Literal(classad.Undefined())))
	}
	for name, expr := range changes.All() {
		if shared := s.changed.Get(name); shared != nil && shared.String() == expr.String() {
			result.Delete(name)
		} else {
			result.Set(name, expr)
		}
	}
	return result
}

// Finish ends the upload, if there is one.
func (s *SpoolingSink) Finish() error {
	if s.packer == nil {
		return nil
	}
	return s.packer.Close()
}

// Spooling puts a [SpoolingSink] before the sink of [Pool.Submit]. With all, it sends every input.
func Spooling(ctx context.Context, sink Sink, all bool) *SpoolingSink {
	return &SpoolingSink{Sink: sink, ctx: ctx, to: sink.(*submission), all: all, began: time.Now()}
}
