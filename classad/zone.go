package classad

import (
	"os"
	"strings"
	"sync"
	"time"
)

// zone returns the local time zone.
func (ev *evaluator) zone() *time.Location {
	if location := ev.now().Location(); location != time.Local {
		return location
	}
	return systemZone()
}

// systemZone also honours a TZ that is a POSIX rule, such as PET5, which Go takes for UTC.
var systemZone = sync.OnceValue(func() *time.Location {
	if rule := os.Getenv("TZ"); time.Local.String() == "UTC" && strings.ContainsAny(rule, "0123456789") {
		if location, err := zoneOfRule(rule); err == nil {
			return location
		}
	}
	return time.Local
})

// zoneOfRule wraps a rule in the smallest zone file of RFC 8536: one time type, UTC, and the rule as its footer.
func zoneOfRule(rule string) (*time.Location, error) {
	block := "TZif2" + strings.Repeat("\x00", 15+4*4) + "\x00\x00\x00\x01" + "\x00\x00\x00\x04" +
		"\x00\x00\x00\x00\x00\x00" + "UTC\x00"
	return time.LoadLocationFromTZData(rule, []byte(block+block+"\n"+rule+"\n"))
}
