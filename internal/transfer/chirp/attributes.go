package chirp

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// Limits on what a job may add to its ad and its log.
const (
	MaxValueBytes   = 16 << 10  // of one attribute, with its name
	MaxOwnBytes     = 256 << 10 // of all in which the job differs from its cluster
	MaxMessageBytes = 4 << 10
)

// A job may set attributes of its own invention. Those that Kuntur reads or keeps are those of the submit
// commands and these, in which a final * stands for any ending.
const reservedNames = ` clusterid procid owner user osuser mytype targettype globaljobid qdate servertime
	args env iwd userlog* transfer* want* stream* spool* submit* orig* match_* machineattr* dag* otherjobremoverequirements
	notify* email* interactive* filesystemdomain checkpointnumber successcheckpoint* totalsubmit* x509*
	jobstatus lastjobstatus enteredcurrentstatus jobruncount jobcurrent* joblast* jobstart* jobmaterialize* jobuniverse
	remote* lastremote* cumulative* committed* numjob* numshadow* numholds* numvacates* numrestarts numckpts numsystemholds
	holdreason* lastholdreason* releasereason removereason vacatereason* lastvacatetime lastmatchtime stalledreason machinesuspendreason
	exitcode exitsignal exitbysignal exitstatus exitreason completiondate outputleftbehind shadowbday startdipaddr
	currenthosts minhosts maxhosts cpusprovisioned memoryprovisioned diskprovisioned cpususage memoryusage residentsetsize
	bytessent bytesrecvd totalsuspensions lastsuspensiontime timerremove stageinstart stageinfinish acctgroup*
	transform* periodic* onexit* cron* deferral* defaultrequest* retryrequest* checkpointerror jobcooldown* lastmisseddeferraltime
	requeuereason uncommitted* executablesize ec2* maxrequest* nextrequest* container* java* jobvm* jobsubmit* jobrequiressandbox
	lastmatchname* `

// harmlessNames belong to submit commands, and yet a job may set them: they name no program, file or person.
const harmlessNames = `requestcpus requestmemory requestdisk jobprio jobbatchname jobdescription`

// policyNames say whether and where a job runs. They may well depend on what it reports.
const policyNames = `requirements rank request* periodic* onexit* leavejobinqueue`

func listed(list, name string) bool {
	name = strings.ToLower(name)
	for entry := range strings.FieldsSeq(list) {
		if start, open := strings.CutSuffix(entry, "*"); name == entry || open && strings.HasPrefix(name, start) {
			return true
		}
	}
	return false
}

func reserved(name string) bool {
	return listed(reservedNames, name) || submit.SetsAttribute(name) && !listed(harmlessNames, name)
}

// A Guard knows which attributes of one job may be set.
type Guard struct{ depended match.Names }

// GuardOf returns the guard for a job, given its ad and the names of its attributes.
func GuardOf(ad classad.Scope, names iter.Seq[string]) Guard {
	roots := match.Names{}
	for name := range names {
		if expr := ad.Lookup(classad.NameOf(name)); !inert(expr) && reserved(name) && !listed(policyNames, name) {
			roots[classad.NameOf(name)] = true
		}
	}
	// A $$() in a string is a reference too. Any word of such a string is taken for one.
	for {
		roots = match.Follow(ad, roots).Own
		more := match.Names{}
		for name := range roots {
			if expr := ad.Lookup(name); expr != nil && strings.Contains(expr.String(), "$$(") {
				_, macros, _ := strings.Cut(expr.String(), "$$(")
				words := strings.FieldsFunc(macros, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
				if more.Add(match.NamesOf(words...)); slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, "eval") }) {
					more[match.Everything] = true
				}
			}
		}
		if !roots.Add(more) {
			return Guard{roots}
		}
	}
}

// inert reports whether an expression depends on nothing.
func inert(expr *classad.Expr) bool {
	if expr == nil {
		return true
	}
	value, constant := expr.Constant()
	text, _ := value.AsString()
	return constant && !strings.Contains(text, "$$(")
}

// Permit returns why an attribute may not be set to the text of an expression, or nil.
func (g Guard) Permit(name, text string) error {
	switch {
	case len(name)+len(text) > MaxValueBytes:
		return fmt.Errorf("the value of %.100s is past the limit of %d KiB", name, MaxValueBytes>>10)
	case reserved(name):
		return fmt.Errorf("a job may not set %s, which belongs to its description or its record; choose a name of your own", name)
	case g.depended.Has(name):
		return fmt.Errorf("a job may not set %s, on which its description depends for more than policy", name)
	}
	return nil
}
