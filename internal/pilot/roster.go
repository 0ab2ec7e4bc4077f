package pilot

import (
	"context"
	"errors"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A roster is one stream to the manager, and what has come on it.
type roster struct {
	spec     Spec
	model    *classad.Ad
	stream   pool.FleetStream
	incoming chan *wire.FleetNews // closed at the stream's end
	ended    error                // and then why

	latest *wire.FleetNews
	lots   map[uint64]*lot // by the kind's id
	served map[string]bool // the pilots that any news has had online
}

// A lot is one kind of waiting jobs.
type lot struct {
	plan.Work
	first    job.ID
	obstacle string // that keeps any pilot from them
}

// A refusal is the manager's answer to a roll that it could not carry out.
type refusal string

func (r refusal) Error() string { return string(r) }

func openRoster(ctx context.Context, stream pool.FleetStream, spec Spec, terms *wire.InviteRequest) (*roster, error) {
	// The membership outlasts the allocation a little, for the last reports and for clocks that differ.
	stay := int64((spec.Time + time.Minute) / time.Second)
	model, _ := spec.model().Unpack(nil) // it was packed from parsed expressions
	r := &roster{spec: spec, model: model, stream: stream, incoming: make(chan *wire.FleetNews, 64)}
	go r.receive(ctx)
	_, err := r.ask(&wire.FleetReport{Commission: &wire.Commission{Name: spec.Name, Terms: terms, StaySeconds: stay, Significant: spec.significant()}})
	return r, err
}

func (r *roster) receive(ctx context.Context) {
	defer close(r.incoming)
	for r.ended == nil {
		var news *wire.FleetNews
		if news, r.ended = r.stream.Recv(); r.ended == nil {
			select {
			case r.incoming <- news:
			case <-ctx.Done():
				r.ended = ctx.Err()
			}
		}
	}
}

func (r *roster) tell(report *wire.FleetReport) { _ = r.stream.Send(report) } // if it fails, Recv says why

// ask returns when the manager has answered, so that the roster then reflects the request.
func (r *roster) ask(report *wire.FleetReport) (tokens []string, _ error) {
	r.tell(report)
	for news := range r.incoming {
		if r.absorb(news); news.Refusal != "" {
			return nil, refusal(news.Refusal)
		} else if news.Answers {
			return news.Tokens, nil
		}
	}
	return nil, r.ended
}

// catchUp takes the news that has come.
func (r *roster) catchUp() {
	for len(r.incoming) > 0 {
		r.absorb(<-r.incoming)
	}
}

// await returns at some news, or at a moment unless that is zero.
func (r *roster) await(until time.Time) error {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case news, open := <-r.incoming:
		if !open {
			return r.ended
		}
		r.absorb(news)
	case <-due:
	}
	return nil
}

func (r *roster) absorb(news *wire.FleetNews) {
	lots := make(map[uint64]*lot, len(news.Kinds))
	for _, kind := range news.Kinds {
		l := r.lots[kind.Id]
		if l == nil {
			l = r.measure(kind)
		}
		l.Count, l.first, lots[kind.Id] = kind.Idle, job.FromKey(kind.First), l
	}
	served := make(map[string]bool, len(news.Pilots))
	for _, e := range news.Pilots {
		served[e.Name] = e.Online || r.served[e.Name]
	}
	r.latest, r.lots, r.served = news, lots, served
}

func (r *roster) measure(kind *wire.Kind) *lot {
	ad, err := job.Packed(kind.Ad).Unpack(nil)
	if err != nil {
		return &lot{obstacle: "its ad cannot be read: " + err.Error()}
	}
	now := time.Now()
	asks := job.Attributes{My: ad, Target: r.model, Now: now}
	memory := (max(asks.Int("RequestMemory"), 1) + memoryQuantum - 1) / memoryQuantum * memoryQuantum
	l := &lot{obstacle: why.PilotObstacle(ad, r.model, now), Work: plan.Work{
		Key: kind.User + "\n" + kind.Ad, Runtime: r.spec.Margin,
		Size: plan.Size{Cpus: max(asks.Int("RequestCpus"), 1), Memory: min(memory, r.spec.Largest.Memory), GPUs: max(asks.Int("RequestGPUs"), 0)},
	}}
	if attribute, seconds := allocation.Declared(ad); attribute != "" {
		l.Runtime = job.Seconds(seconds)
	}
	return l
}

// work returns the jobs that a pilot could run. Like ones of several schedds count together.
func (r *roster) work() (all []plan.Work) {
	at := map[string]int{}
	for _, kind := range r.latest.Kinds {
		l := r.lots[kind.Id]
		if i, seen := at[l.Key]; seen {
			all[i].Count += l.Count
		} else if l.obstacle == "" {
			at[l.Key], all = len(all), append(all, l.Work)
		}
	}
	return all
}

// complete returns a system's pilots with what the pool knows of them, and then those that only the pool knows.
func (r *roster) complete(listed []plan.Pilot) []plan.Pilot {
	pilots, at := append([]plan.Pilot(nil), listed...), make(map[string]int, len(listed))
	for i, pilot := range pilots {
		at[pilot.Name] = i
	}
	for _, e := range r.latest.Pilots {
		i, known := at[e.Name]
		if !known {
			i, pilots = len(pilots), append(pilots, plan.Pilot{Name: e.Name})
		}
		p := &pilots[i]
		p.Enlisted, p.Joined, p.Served, p.Online, p.Claimed = true, e.Ends != 0, r.served[e.Name], e.Online, e.Claimed
		p.Free, p.Deadline = plan.Size{Cpus: e.Cpus, Memory: e.Memory, GPUs: e.Gpus}, time.Unix(e.Deadline, 0)
	}
	return pilots
}

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }
