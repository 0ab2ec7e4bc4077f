package schedd

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Reach joins a node of a parallel job to a command in another node of the same run.
func (b *switchboard) Reach(caller frameStream) error {
	ctx, end := context.WithCancel(caller.Context())
	defer end()
	first, err := caller.Recv()
	if err != nil {
		return err
	}
	var at whereabouts
	var refusal error
	if err := b.writer.do(ctx, func(t *turn) {
		var startd string
		startd, at.run, refusal = t.queue.Peer(startdOf(ctx), first.Run, int(first.Visit.GetNode()))
		at.connection = t.workers[startd]
	}); err != nil {
		return err
	}
	switch {
	case refusal != nil:
		return status.Error(codes.PermissionDenied, refusal.Error())
	case first.Number == 0 || first.Visit.GetShell() == nil:
		return status.Error(codes.PermissionDenied, "one node may only run a command in another")
	case at.connection == nil:
		return status.Error(codes.Unavailable, "the node's machine is out of reach")
	}
	if err := caller.Send(&wire.Frame{Intro: &wire.Intro{}}); err != nil {
		return err
	}
	return b.put(ctx, end, caller, at, &wire.Frame{Run: at.run, Visit: &wire.Visit{Shell: first.Visit.Shell}, Number: first.Number})
}

// chirpErrand has a file command work beneath the job's own directory, or else the one that its nodes share.
func (s *schedd) chirpErrand(ctx context.Context, j *queue.Job, request *wire.ChirpRequest) (*wire.Errand, error) {
	has, owner := job.Of(j), j.Cluster.Owner
	errand := &wire.Errand{Errand: &wire.Errand_Chirp{Chirp: request}, Dir: has.Text("Iwd")}
	errand.Spooled = s.spool.Within(owner, errand.Dir)
	shared := s.inForce().site.NodesDir(owner, j.Cluster.ID, has.Int("JobRunCount"))
	if !j.Cluster.IsParallel() || !strings.HasPrefix(request.Name+"/", shared+"/") {
		return errand, nil
	}
	errand.Dir, errand.Spooled, errand.MakeDir = shared, false, true
	return errand, s.spool.Open(ctx, owner, j.Cluster.ID)
}

// tooWide returns a warning if a parallel job that is being submitted could not start even in an idle pool.
func (s *schedd) tooWide(ctx context.Context, parts []*queue.Job) (warning string) {
	now := time.Now()
	if len(parts) == 0 || !why.SeeksMachine(parts[0].Whole(), now) || now.UnixNano() < s.prospects.quietUntil.Load() {
		return ""
	}
	facts, described := why.Facts{Now: now, ID: parts[0].ID(), Job: parts[0].Whole()}, queue.WholeParts(parts)
	complete := s.eachMachine(ctx, func(m *why.Machine) (more bool) {
		facts.Pool.Machines = append(facts.Pool.Machines, m)
		// Trying at each power of two spares a large pool's listing, at twice the cost of trying once.
		seen := len(facts.Pool.Machines)
		return ctx.Err() == nil && (seen&(seen-1) != 0 || why.WidthWarning(facts, described) != "")
	})
	if !complete || len(facts.Pool.Machines) == 0 {
		return ""
	}
	return why.WidthWarning(facts, described)
}
