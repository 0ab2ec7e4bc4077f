package queue

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
)

// A Dispatch is some of one owner's jobs whose copies are to be made. Nothing in it is shared with the queue.
type Dispatch struct {
	site     Site
	traveler *traveler
	parcels  []parcel
}

type parcel struct {
	original, copy *Job
	route          *router.Route
	err            error
}

// Schedd returns the name of the schedd that the copies count as submitted to.
func (d *Dispatch) Schedd() string { return d.site.Name }

// Dispatches returns the copies that are to be made now. Each must come back through [Queue.Deliver].
func (q *Queue) Dispatches() (dispatches []*Dispatch) {
	const most = 256
	r := &q.routing
	if len(r.travelers) == 0 {
		return nil
	}
	for _, owner := range slices.Sorted(maps.Keys(r.travelers)) {
		t := r.travelers[owner]
		d := &Dispatch{site: q.site, traveler: t}
		for ; !t.busy && len(t.reserved) > 0 && len(d.parcels) < most; t.reserved = t.reserved[1:] {
			if j := t.reserved[0]; q.find(j.ID()) == j {
				d.parcels = append(d.parcels, parcel{original: j, route: r.berths[j.ID()].route})
			}
		}
		if len(d.parcels) > 0 {
			t.busy, dispatches = true, append(dispatches, d)
		}
	}
	return dispatches
}

// Prepare may be called from any goroutine. NextCluster gives an id that no cluster has.
func (d *Dispatch) Prepare(now time.Time, nextCluster func() int) {
	for i := range d.parcels {
		p := &d.parcels[i]
		var ad *classad.Ad
		if ad, p.err = d.site.Router.Copy(now, p.route, p.original.Whole()); p.err == nil {
			p.copy, p.err = d.site.admitCopy(now, p.original, job.Pack(ad.All()), nextCluster())
		}
	}
}

// admitCopy makes a cluster of one job. The site's transforms and submit requirements have had their say on the original.
func (s Site) admitCopy(now time.Time, original *Job, ad job.Packed, id int) (*Job, error) {
	a, err := Admit(s, now, original.Cluster.Owner, id, ad.Filter(unprotected))
	if err != nil {
		return nil, err
	}
	var set job.Changes
	set.Text(job.RoutedFrom, original.ID().String())
	set.Int("TotalSubmitProcs", 1)
	if runs := job.Of(original).Int("JobRunCount"); runs > 0 {
		set.Int("JobRunCount", runs)
	}
	cluster, err := RestoreCluster(a.Cluster.Packed().With(&set), s.Name)
	if err != nil {
		return nil, err
	} else if cluster.parallel {
		return nil, errors.New("no job can be routed to the parallel universe")
	}
	j := RestoreJob(cluster, 0, job.Idle, now.Unix(), "")
	if has := j.at(now); has.Int("JobUniverse") == job.Grid {
		if _, lack := grid.Vet(has); lack != nil {
			return nil, lack
		}
	}
	return j, runnable(j)
}

// Deliver ties the copies to those of their originals that have not changed meanwhile, and returns these copies.
// They have entered the queue, and the caller must store them and their clusters in the same commit.
func (q *Queue) Deliver(now time.Time, d *Dispatch) (copies []*Job) {
	d.traveler.busy, q.routing.roomier = false, true
	for _, p := range d.parcels {
		switch j := p.original; {
		case q.find(j.ID()) != j:
		case q.closed:
			q.renew(j)
		case p.err != nil:
			q.cannotRoute(now, j, p.route, p.err)
		default:
			change := j.edit(now)
			change.Text(job.RoutedTo, p.copy.ID().String())
			change.Bool(runLogged, false)
			change.Text("Managed", "External")
			change.Text("ManagedManager", d.site.Router.Name)
			q.save(now, change.finish())
			q.Enter(Record{Job: p.copy})
			q.log(now, p.copy, q.site.submitted(p.copy))
			q.routing.traffic.Of(p.route.Name).Routed++
			copies = append(copies, p.copy)
		}
	}
	return copies
}
