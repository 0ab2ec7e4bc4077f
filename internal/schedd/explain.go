package schedd

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	maxLots   = 2000
	lotIDs    = 20 // how many of its jobs a lot names
	rivalLots = 4  // how many lots are told of the jobs ahead of them
)

type explainer struct {
	wire.UnimplementedExplainerServer
	*schedd
}

// A sorting divides the jobs of an id into lots.
type sorting struct {
	*queue.Dossier
	now    time.Time
	lots   []*lot
	byLike map[queue.Likeness]*lot
	rest   int64
}

type lot struct {
	first *queue.Job
	left  bool
	count int64
	ids   []int64
}

func (s *sorting) add(j *queue.Job, left bool) {
	like := s.Likeness(s.now, j, left)
	l := s.byLike[like]
	if l == nil && len(s.lots) == maxLots {
		s.rest++
		return
	}
	if l == nil {
		l = &lot{first: j, left: left}
		s.byLike[like], s.lots = l, append(s.lots, l)
	}
	if l.count++; len(l.ids) < lotIDs {
		l.ids = append(l.ids, j.ID().Key())
	}
}

// Explain sends the facts about a job, or about each lot of a cluster's jobs.
func (e explainer) Explain(question *wire.Question, stream grpc.ServerStreamingServer[wire.Lot]) error {
	ctx, id := stream.Context(), job.FromKey(question.Id)
	s := &sorting{now: time.Now(), byLike: map[queue.Likeness]*lot{}}
	var managed, closed bool
	if err := e.writer.do(ctx, func(t *turn) { s.Dossier, managed, closed = t.queue.Dossier(id), t.manager != nil, t.queue.Closed() }); err != nil {
		return err
	}
	if err := e.sort(ctx, id, s); err != nil {
		return err
	}
	troubles, rivalries, consulting := e.logs.Troubles(), 0, managed
	outlook := e.flock.outlook()
	negotiatorOff := sync.OnceValue(func() bool { return e.negotiatorOff(ctx) })
	for _, l := range s.lots {
		if l.first.Status == job.Idle && e.inForce().site.Router != nil {
			if err := e.writer.do(ctx, func(t *turn) { l.first = t.queue.WithRouteNotes(t.now, l.first) }); err != nil {
				return err
			}
		}
		ad := s.AsMatched(l.first).WithLogTrouble(troubles[logwriter.Log{Owner: l.first.Cluster.Owner, Path: l.first.Log()}]).Whole()
		standing := s.Standing(s.now, l.first, l.left)
		if l.first.Status == job.Idle {
			knobs, rewriters := e.requirementKnobs()
			standing.Origins, standing.Rewriters, standing.Unmanaged = why.Origins(ad, knobs), rewriters, !managed
			standing.UnmanagedBecause = e.uplink.Trouble()
			standing.ScheddStopping, standing.NegotiatorOff = closed, negotiatorOff()
			standing.Flock = outlook.of(ctx, ad)
			if refusals := e.inForce().site.Router.Refusals(s.now, ad); refusals != "" {
				ad.SetValue(job.RouteRefusals, classad.String(refusals))
			}
			if rivalries++; rivalries <= rivalLots && !question.Brief {
				if err := e.writer.do(ctx, func(t *turn) { standing.Rivals = t.queue.Rivals(l.first.ID(), why.MaxRivals) }); err != nil {
					return err
				}
			}
		}
		message := &wire.Lot{Count: l.count, Ids: l.ids, Job: string(job.Pack(ad.All())), Standing: standing}
		if l.first.Status == job.Idle && consulting {
			consulting = e.hinder(ctx, message) && time.Since(s.now) < hindrancePatience
		}
		if err := stream.Send(message); err != nil {
			return err
		}
	}
	if latent := latentLot(id, s.Factory); latent != nil {
		if err := stream.Send(latent); err != nil {
			return err
		}
	}
	return stream.Send(&wire.Lot{Count: s.rest, LatestCluster: e.lastCluster.Load(), ClusterSize: s.Size})
}

// sort takes the queue first, so that a job on its way to the history is in either.
func (e explainer) sort(ctx context.Context, id job.ID, s *sorting) error {
	for _, j := range s.Jobs {
		if s.add(j, false); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if id.Proc != job.AllProcs && len(s.Jobs) > 0 {
		return nil
	}
	for j, err := range e.store.History(ctx, store.Search{IDs: []job.ID{id}, Forwards: true}) {
		if err != nil {
			return err
		}
		if _, queued := slices.BinarySearchFunc(s.Jobs, j.ID(), func(other *queue.Job, id job.ID) int { return other.ID().Compare(id) }); !queued {
			s.add(j, true)
		}
	}
	if len(s.lots) > 0 || s.Size > 0 {
		return nil
	}
	for j, err := range e.store.History(ctx, store.Search{IDs: []job.ID{{Cluster: id.Cluster}}}) {
		if err != nil {
			return err
		}
		s.Size = job.Of(j).Int("TotalSubmitProcs")
	}
	return nil
}

// latentLot returns those jobs of an id that a factory has yet to make, or nil.
func latentLot(id job.ID, f *queue.Factory) *wire.Lot {
	if f == nil {
		return nil
	}
	from, to := f.Next, f.Total
	if id.Proc != job.AllProcs {
		from, to = max(from, id.Proc), min(to, id.Proc+1)
	}
	if from >= to {
		return nil
	}
	return &wire.Lot{
		Count: int64(to - from), Ids: []int64{job.ID{Cluster: id.Cluster, Proc: from}.Key()},
		Job: string(job.Pack(f.Job().Whole().All())), Standing: &wire.Standing{Latent: true},
	}
}

// requirementKnobs returns the configuration that puts clauses in jobs' Requirements, and the transforms among it.
func (s *schedd) requirementKnobs() (knobs map[string]string, rewriters []string) {
	cfg := s.env.Current()
	knobs = map[string]string{
		"ARCH": "TARGET.Arch == " + strconv.Quote(cfg.Get("ARCH")), "OPSYS": "TARGET.OpSys == " + strconv.Quote(cfg.Get("OPSYS")),
		"APPEND_REQUIREMENTS": cfg.Get("APPEND_REQUIREMENTS"), "APPEND_REQ_VANILLA": cfg.Get("APPEND_REQ_VANILLA"),
	}
	for _, name := range cfg.List("JOB_TRANSFORM_NAMES") {
		knob := "JOB_TRANSFORM_" + name
		if definition, ok := cfg.Definition(knob); ok && strings.Contains(strings.ToLower(definition.Raw()), "requirements") {
			knobs[knob], rewriters = definition.Raw(), append(rewriters, knob)
		}
	}
	return knobs, rewriters
}

// hindrancePatience bounds the wait for the manager. Without it, an answer says what the schedd knows.
const hindrancePatience = 2 * time.Second

// hinder adds to a lot of idle jobs what the sharing of the pool has to do with their wait, and reports whether the manager answered.
func (s *schedd) hinder(ctx context.Context, lot *wire.Lot) bool {
	if lot.Standing.Hindrance != nil || lot.Standing.ScheddAd != "" {
		return true // the cause is here
	}
	ctx, cancel := context.WithTimeout(ctx, hindrancePatience)
	defer cancel()
	accountant, err := s.uplink.Accountant()
	if err == nil {
		lot.Standing.Hindrance, err = accountant.Hinder(ctx, &wire.Waiter{Job: lot.Job})
	}
	return err == nil
}

// negotiatorOff reports whether the manager answers, and has no negotiator's ad.
func (s *schedd) negotiatorOff(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	manager, err := s.uplink.Admin()
	if err != nil {
		return false
	}
	ads, err := manager.Ads(ctx, &wire.AdQuery{Type: wire.NegotiatorAd})
	if err == nil {
		_, err = ads.Recv()
	}
	return errors.Is(err, io.EOF)
}
