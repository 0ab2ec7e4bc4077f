package queue

import (
	"errors"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// transform applies the site's transforms to a job. What they do to the first job goes into the cluster's ad,
// so that the others need keep only how they differ from that.
func (a *Admission) transform(j *Job) (*Job, error) {
	ad := RestoreJob(a.raw, int(j.proc), j.Status, j.Entered, j.Own).Whole().Child()
	if err := a.site.Policy.Transform(a.now, ad); err != nil {
		return nil, err
	}
	if a.jobs == 0 {
		var shared job.Changes
		job.Differ(ad, a.raw.Ad(), unprotected, func(name string, expr *classad.Expr) {
			if _, own := j.Own.Text(name); !own && expr == nil {
				shared.Delete(name)
			} else if !own {
				shared.Expr(name, expr)
			}
		})
		var err error
		if a.Cluster, err = RestoreCluster(a.raw.Packed().With(&shared), a.site.Name); err != nil {
			return nil, err
		}
	}
	var own job.Changes
	job.Differ(ad, a.Cluster.Ad(), unprotected, func(name string, expr *classad.Expr) {
		if expr == nil {
			expr = classad.Literal(classad.Undefined())
		}
		own.Expr(name, expr)
	})
	if len(own.Packed())+a.Cluster.Size() > job.MaxAdBytes {
		return nil, errors.New("the site's transforms take a job's ad past its limit")
	}
	return RestoreJob(a.Cluster, int(j.proc), j.Status, j.Entered, own.Packed()), nil
}
