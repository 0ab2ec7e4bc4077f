package schedd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/mail"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// logPatience bounds a tool's wait for its events to reach a log that is working.
	logPatience = 10 * time.Second
	// spoolReserve is kept free of new jobs, so that those already queued can finish or be removed.
	spoolReserve = 8 << 20
)

// A submission is a submit under way. Its jobs are written slice by slice, but count for nothing until the
// commit that writes their clusters.
type submission struct {
	*schedd
	set        *settings // as they were when it began
	owner, key string
	hurried    bool
	now        time.Time
	reserved   int              // the cluster id that has no ad yet
	admission  *queue.Admission // of the latest cluster
	clusters   []store.Cluster
	jobs       []*queue.Job // but for those of factories
	count      int          // with those
	staged     int          // how many have gone to the writer
	rest       store.Batch  // the others
	unstaged   int          // the bytes of the rest
	warnings   []string
	sample     sample
	events     []queue.Event // of the rest
	mails      bool          // a job has asked for mail
	logPaths   map[string]bool
	upload     *upload // or nil
	expected   expected
	entries    []logwriter.Entry // for the writer alone
}

// Submit queues all of a stream's jobs, or none.
func (s *schedd) Submit(stream grpc.BidiStreamingServer[wire.SubmitStep, wire.SubmitReply]) error {
	s.submitting.Add(1)
	defer s.submitting.Add(-1)
	ctx := stream.Context()
	sub := &submission{schedd: s, set: s.inForce(), owner: s.caller(ctx), now: time.Now(), logPaths: map[string]bool{}}
	if sub.owner == "" {
		return status.Errorf(codes.PermissionDenied, "%s is not a user of this access point, whose UID_DOMAIN is %s", access.CallerOf(ctx).User, s.inForce().site.UIDDomain)
	}
	if _, err := s.accountOf(sub.owner); err != nil {
		return status.Error(codes.PermissionDenied, err.Error())
	}
	defer sub.abandonFiles(ctx)
	defer sub.abandon(context.WithoutCancel(ctx))
	for {
		step, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = sub.take(ctx, step)
		}
		if err != nil {
			return err
		}
		if step.Commit {
			clusters, err := sub.commit(ctx)
			if err != nil {
				return err
			}
			return stream.Send(&wire.SubmitReply{Committed: true, Clusters: clusters, Warnings: sub.warnings})
		}
		if step.Reserve {
			sub.reserved = int(s.lastCluster.Add(1))
			if err := stream.Send(&wire.SubmitReply{Reserved: int64(sub.reserved), Area: s.spool.Area(sub.owner)}); err != nil {
				return err
			}
		}
	}
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

func (sub *submission) take(ctx context.Context, step *wire.SubmitStep) (err error) {
	if sub.key == "" {
		if step.Key == "" || len(step.Key) > 256 {
			return invalid(errors.New("a submit must start with a key of up to 256 bytes"))
		}
		sub.key, sub.hurried = sub.owner+" "+step.Key, step.Hurried
	}
	if err := sub.takeFiles(ctx, step.Files); err != nil {
		return err
	}
	if step.Shared != "" {
		if sub.reserved == 0 {
			return invalid(errors.New("a cluster's ad came before its id was reserved"))
		}
		if sub.admission, err = queue.Admit(sub.set.site, sub.now, sub.owner, sub.reserved, job.Packed(step.Shared)); err != nil {
			return invalid(fmt.Errorf("cluster %d: %w", sub.reserved, err))
		}
		sub.reserved, sub.admission.Warn = 0, sub.warn
	}
	for _, raw := range step.Jobs {
		if err := sub.add(job.Packed(raw)); err != nil {
			return err
		}
		if sub.count-sub.staged == sliceJobs || sub.unstaged > maxEntryBytes {
			if err := sub.stageSlice(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sub *submission) add(raw job.Packed) error {
	if sub.admission == nil {
		return invalid(errors.New("a job came before its cluster's ad"))
	}
	if sub.count == job.MaxPerSubmit {
		return status.Errorf(codes.ResourceExhausted, "one submit may queue at most %d jobs", job.MaxPerSubmit)
	}
	if sub.set.maxPerSubmit > 0 && sub.count == sub.set.maxPerSubmit {
		return status.Errorf(codes.ResourceExhausted, "one submit may queue at most %d jobs (MAX_JOBS_PER_SUBMISSION)", sub.set.maxPerSubmit)
	}
	raw, err := sub.expectFiles(raw)
	if err != nil {
		return invalid(fmt.Errorf("cluster %d: %w", sub.admission.Cluster.ID, err))
	}
	j, err := sub.admission.Next(raw)
	if err == nil {
		err = checkDrives(j)
	}
	if err != nil {
		return invalid(fmt.Errorf("cluster %d: %w", sub.admission.Cluster.ID, err))
	}
	if j.ID().Proc == 0 {
		if universe := job.Of(j).Int("JobUniverse"); universe == job.Scheduler || universe == job.Local {
			flow.Signal(sub.writer.starter) // it takes longer to start than the submit does to commit
		}
		sub.clusters = append(sub.clusters, store.Cluster{Cluster: j.Cluster, Schedd: sub.set.site.Name, Submit: sub.key})
	}
	sub.clusters[len(sub.clusters)-1].Jobs++
	sub.sample.offer(j)
	sub.count, sub.unstaged = sub.count+1, sub.unstaged+len(j.Own)
	if !j.Cluster.IsFactory() {
		sub.jobs, sub.rest.Staged = append(sub.jobs, j), append(sub.rest.Staged, j)
		sub.announce(j)
		return nil
	}
	sub.rest.Latent = append(sub.rest.Latent, j) // it is announced when it enters the queue
	if j.ID().Proc == 0 {
		sub.announce(queue.Factory{Cluster: j.Cluster}.Job())
	}
	return nil
}

// announce keeps the first event of a job or a factory, and warns if its mail could not go.
func (sub *submission) announce(j *queue.Job) {
	if sub.set.scribe.Logs(j) && !j.IsCompanion() {
		sub.events = append(sub.events, sub.admission.Announcement(j))
	}
	if !sub.mails && mail.Wanted(job.Of(j)) {
		sub.mails = true
		if _, _, err := sub.set.scribe.Mail.Mailer(); err != nil {
			sub.warn("notification: no mail will be sent, since " + err.Error())
		}
	}
}

func (sub *submission) warn(reason string) {
	const most = 16
	if len(sub.warnings) < most && !slices.Contains(sub.warnings, reason) {
		sub.warnings = append(sub.warnings, reason)
	}
}

// slice returns a command that stages the jobs that have not been.
func (sub *submission) slice() (func(*turn), error) {
	if usage, err := disk.Usage(sub.env.Dirs.Spool); err == nil && usage.Free < spoolReserve+uint64(sub.unstaged) {
		return nil, status.Errorf(codes.ResourceExhausted,
			"the disk that holds the queue (%s) is full, so nothing was queued; free some space there", sub.env.Dirs.Spool)
	}
	rest, entries := sub.rest, sub.set.scribe.Render(sub.now, sub.events, nil)
	for i := range entries {
		sub.logPaths[entries[i].Path] = true
		entries[i].Cluster = sub.clusters[0].ID // the clusters commit together, so any of them will do
	}
	sub.staged, sub.rest, sub.unstaged, sub.events = sub.count, store.Batch{}, 0, sub.events[:0]
	return func(t *turn) {
		t.batch.Staged, t.batch.Latent = append(t.batch.Staged, rest.Staged...), append(t.batch.Latent, rest.Latent...)
		sub.entries = append(sub.entries, t.enqueue(entries)...)
	}, nil
}

func (sub *submission) stageSlice(ctx context.Context) error {
	stage, err := sub.slice()
	if err != nil {
		return err
	}
	var refusal error
	jobs := len(sub.jobs)
	err = sub.writer.do(ctx, func(t *turn) {
		if refusal = sub.room(t, jobs); refusal != nil {
			return
		}
		from := len(sub.entries)
		stage(t)
		for i := from; i < len(sub.entries); i++ {
			sub.entries[i].Events = nil // they are read back when the submit has committed
		}
	})
	if status.Code(err) == codes.ResourceExhausted {
		return status.Errorf(codes.ResourceExhausted, "nothing was queued, since the schedd cannot write its queue in %s; free some space there", sub.env.Dirs.Spool)
	} else if err != nil {
		return err
	}
	return refusal
}

func (sub *submission) commit(ctx context.Context) (committed []*wire.SubmittedCluster, _ error) {
	if err := sub.placeFiles(ctx); err != nil {
		return nil, err
	}
	stage, err := sub.slice()
	if err != nil {
		return nil, err
	}
	for _, cluster := range sub.clusters {
		cluster.Seal(cluster.Jobs)
	}
	var refusal error
	hopeless := sub.assess(ctx, sub.sample)
	err = sub.writer.carryOut(ctx, sub.writer.requests, command{urgent: !sub.hurried, run: func(t *turn) {
		// Nobody sits waiting for a workflow's submit, so one that only joins a backlog can share the next commit.
		t.urgent = t.urgent || len(sub.jobs) == 0 || !t.queue.Backlogged(sub.jobs[0])
		if committed, refusal = t.submitted(sub.key); refusal != nil || committed != nil {
			return
		}
		if refusal = sub.room(t, len(sub.jobs)); refusal != nil {
			return
		}
		lastSlice := len(sub.entries)
		stage(t)
		t.batch.Clusters = append(t.batch.Clusters, sub.clusters...)
		t.release(sub.entries, lastSlice)
		t.enter(sub.jobs)
		for _, cluster := range sub.clusters {
			if factory := (queue.Factory{Cluster: cluster.Cluster, Total: cluster.Jobs}); cluster.IsFactory() {
				t.batch.Factories = append(t.batch.Factories, factory)
				t.queue.Open(factory)
			}
		}
		committed, sub.clusters = summary(sub.clusters, sub.key), nil
	}})
	if err != nil {
		return nil, err
	} else if sub.hurried || refusal != nil {
		return committed, refusal
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	sub.logs.Settle(ctx, sub.owner, sub.logPaths)
	if sub.clusters == nil { // or an earlier try queued the jobs, under other ids
		if warning := hopeless(); warning != "" {
			sub.warn(warning)
		}
	}
	return committed, nil
}

// submitted returns what an earlier try of a submit queued, or nil.
func (t *turn) submitted(key string) ([]*wire.SubmittedCluster, error) {
	if clusters := summary(t.batch.Clusters, key); clusters != nil {
		return clusters, nil
	}
	return t.store.Submitted(key)
}

func summary(clusters []store.Cluster, key string) (list []*wire.SubmittedCluster) {
	for _, cluster := range clusters {
		if cluster.Submit == key {
			list = append(list, &wire.SubmittedCluster{Id: int64(cluster.ID), Jobs: int64(cluster.Jobs)})
		}
	}
	return list
}

// abandon drops what was staged, unless it has committed. If the schedd is stopping, the next one does it.
func (sub *submission) abandon(ctx context.Context) {
	if sub.staged == 0 {
		return
	}
	_ = sub.writer.post(ctx, command{run: func(t *turn) {
		for _, cluster := range sub.clusters {
			t.batch.Abandoned = append(t.batch.Abandoned, cluster.ID)
		}
	}})
}
