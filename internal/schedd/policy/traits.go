package policy

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// Traits says which features an ad may use, so that the many jobs that use none pay for none.
type Traits uint16

// The traits.
const (
	Periodic Traits = 1 << iota
	OnExit
	Deferred
	Noop
	Cooling
	Limited
	Substitutes
	Local     // it may be of a universe that runs on the access point
	Accounted // it may name its submitter, or say how many cores it counts as
	Spooled
	Routed // it may have a routed copy, or be one
)

var traitsByPrefix = [...]struct {
	prefix, inert string
	trait         Traits
}{
	{"Periodic", "false", Periodic}, {"OnExitHold", "false", OnExit}, {"OnExitRemove", "true", OnExit},
	{"DeferralTime", "", Deferred}, {"Cron", "", Deferred}, {"IsNoopJob", "false", Noop},
	{"JobCoolDownExpiration", "", Cooling}, {"AllowedJobDuration", "", Limited}, {"JobUniverse", "5", Local},
	{"AccountingGroup", "", Accounted}, {"NiceUser", "", Accounted}, {"RequestCpus", "", Accounted}, {"MinHosts", "", Accounted},
	{"SUBMIT_Iwd", "", Spooled}, {"RoutedRunLogged", "", Routed}, {job.RoutedFrom, "", Routed},
}

// initial returns a bit that names with the same first two letters share.
func initial(name string) uint64 {
	return 1 << ((5*(name[0]|0x20) + (name[min(1, len(name)-1)] | 0x20)) % 64)
}

var initials = func() (bits uint64) {
	for _, t := range &traitsByPrefix {
		bits |= initial(t.prefix)
	}
	return bits
}()

// TraitsOf parses nothing. A job has those of its cluster's ad and those of its own.
func TraitsOf(ad job.Packed) (traits Traits) {
	for name, text := range ad.All() {
		if name == "" || initials&initial(name) == 0 {
			continue
		}
		for i := range traitsByPrefix {
			t := &traitsByPrefix[i]
			if len(name) >= len(t.prefix) && name[0]|0x20 == t.prefix[0]|0x20 && strings.EqualFold(name[:len(t.prefix)], t.prefix) && text != t.inert {
				traits |= t.trait
			}
		}
	}
	if strings.Contains(string(ad), opener) {
		traits |= Substitutes
	}
	return traits
}
