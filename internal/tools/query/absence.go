package query

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// An Absence finds the ids of a command line that name no job, to tell a person of them.
// That is no failure, and scripts are not told: they ask again and again until a job is gone, or has come.
type Absence struct{ unseen map[job.ID]bool }

// NewAbsence returns one that looks out for the ids of a selection, unless a constraint may hide their jobs.
func NewAbsence(selection pool.Selection, output *report.Output) *Absence {
	a := &Absence{unseen: map[job.ID]bool{}}
	if selection.Constraint == nil && !output.ForScripts() {
		for _, id := range selection.IDs {
			a.unseen[id] = true
		}
	}
	return a
}

// Drop says that not all the chosen jobs will pass by, so that nothing can be told.
func (a *Absence) Drop() { clear(a.unseen) }

// Watch passes ads on, and notes their ids.
func (a *Absence) Watch(ads Ads) Ads {
	if len(a.unseen) == 0 {
		return ads
	}
	idOf := IDs()
	return func(yield func(*classad.Ad, error) bool) {
		for ad, err := range ads {
			id := idOf(ad)
			delete(a.unseen, id)
			delete(a.unseen, job.ID{Cluster: id.Cluster, Proc: job.AllProcs})
			if !yield(ad, err) {
				return
			}
		}
	}
}

// Tell names, on standard error, each id that was not seen there.
func (a *Absence) Tell(call *cli.Call, where string) {
	for _, id := range slices.SortedFunc(maps.Keys(a.unseen), job.ID.Compare) {
		fmt.Fprintf(call.Stderr, "%s: there is no job %v %s\n", call.Name, id, where)
	}
}
