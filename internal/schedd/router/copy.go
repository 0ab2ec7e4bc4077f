package router

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A family is names in lower case, each of which may begin or end with a star.
type family string

func (f family) has(name string) bool {
	name = strings.ToLower(name)
	for pattern := range strings.FieldsSeq(string(f)) {
		if suffix, ok := strings.CutPrefix(pattern, "*"); ok && strings.HasSuffix(name, suffix) {
			return true
		} else if prefix, ok := strings.CutSuffix(pattern, "*"); ok && strings.HasPrefix(name, prefix) || pattern == name {
			return true
		}
	}
	return false
}

// withheld is what stays the original's alone: its logs and mail, its policy, and its place in a workflow or a cluster.
const withheld family = "userlog* dagman* dagrunid dagnodename dagparentnodenames jobnotification " +
	"periodichold* periodicrelease* periodicremove* periodicvacate* onexithold* onexitremove* leavejobinqueue isnoopjob jobcooldownexpiration " +
	"otherjobremoverequirements jobmaterialize* totalsubmitprocs numjobcompletions requeuereason releasereason lastholdreason* lastjobstatus numholds* " +
	"managed managedmanager routed* routename lastroutename lastroutedtojobid numroutefailures routefailurereason routeretrytime"

// mirrored is what a copy's runs leave in its ad. The copy starts from its original's values, so the totals carry on.
const mirrored family = "remotehost lastremotehost remoteslotid startdipaddr currenthosts shadowbday stalledreason machinesuspendreason " +
	"jobruncount numjobstarts numjobmatches numshadowstarts numjobreconnects numvacates* lastvacatetime vacatereason* lastmatchtime " +
	"jobstartdate joblaststartdate jobcurrentstart* remotewallclocktime lastremotewallclocktime remoteusercpu remotesyscpu cumulative* " +
	"totalsuspensions lastsuspensiontime residentsetsize imagesize memoryusage diskusage cpususage bytessent bytesrecvd " +
	"exitcode exitsignal exitbysignal exitreason exception* outputleftbehind *provisioned machineattr* chirp*"

// Withheld reports whether a copy does without an attribute of its original's.
func Withheld(name string) bool { return withheld.has(name) }

// Mirrored reports whether an original shows its copy's value of an attribute.
func Mirrored(name string) bool { return mirrored.has(name) }

// Copy returns the ad that a route makes of a job. The caller sees to the attributes that are protected.
func (r *Router) Copy(now time.Time, route *Route, original *classad.Ad) (*classad.Ad, error) {
	ad := classad.NewAd()
	for name, expr := range original.All() {
		if !Withheld(name) {
			ad.Set(name, expr)
		}
	}
	if route.GridResource != "" {
		ad.SetValue("GridResource", classad.String(route.GridResource))
	}
	ad.SetValue("JobUniverse", classad.Int(route.Universe))
	ad.SetValue("RouteName", classad.String(route.Name))
	if err := r.transform(now, route, ad); err != nil {
		return nil, err
	}
	// With these the copy would pass for a node of the original's workflow, or for a factory.
	for _, name := range []string{"DAGRunId", "JobMaterializeLimit", "JobMaterializeMaxIdle"} {
		ad.Delete(name)
	}
	ad.SetValue("RouteName", classad.String(route.Name))
	ad.SetValue("RoutedBy", classad.String(r.Name))
	ad.SetValue("RoutedJob", classad.Bool(true))
	return ad, nil
}

// BlamesJob reports whether a copy's hold is for a limit that its job set itself, which no other route would lift.
func BlamesJob(code job.HoldCode) bool {
	return slices.Contains([]job.HoldCode{job.HoldJobDuration, job.HoldExecuteDuration}, code)
}
