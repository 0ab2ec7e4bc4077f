// Package standin says which attributes pass between a job and another that runs in its place: its routed copy, or its
// job in another pool.
package standin

import "strings"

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

// mirrored is what runs leave in an ad. A routed copy starts from its original's values, so the totals carry on.
const mirrored family = "remotehost lastremotehost remoteslotid startdipaddr currenthosts shadowbday stalledreason machinesuspendreason " +
	"jobruncount numjobstarts numjobmatches numshadowstarts numjobreconnects numvacates* lastvacatetime vacatereason* lastmatchtime " +
	"jobstartdate joblaststartdate jobcurrentstart* remotewallclocktime lastremotewallclocktime remoteusercpu remotesyscpu cumulative* " +
	"totalsuspensions lastsuspensiontime residentsetsize imagesize memoryusage diskusage cpususage bytessent bytesrecvd " +
	"exitcode exitsignal exitbysignal exitreason exception* outputleftbehind *provisioned machineattr* chirp*"

// Withheld reports whether a stand-in does without an attribute of its original's.
func Withheld(name string) bool { return withheld.has(name) }

// Mirrored reports whether an original shows its stand-in's value of an attribute.
func Mirrored(name string) bool { return mirrored.has(name) }
