package wire

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// LocalStartd is the name by which a schedd knows the startd on its own machine, whose host name may change
// while jobs run. No other machine can have it.
const LocalStartd = "."

// CheckAds refuses a startd whose name, or any of whose ads, says other than its certificate does.
// One with no certificate is on this machine, and trusted.
func CheckAds(member *trust.Member, name string, ads ...string) error {
	if member == nil {
		return nil
	}
	posing := func(what, claimed string) error {
		return status.Errorf(codes.PermissionDenied, "the machine %s cannot go by the %s %.80q", member.Name, what, claimed)
	}
	if !member.Owns(name) {
		return posing("name", name)
	}
	for _, ad := range ads {
		packed := job.Packed(ad)
		if err := packed.Check(); err != nil {
			return status.Errorf(codes.InvalidArgument, "an ad of %s: %v", member.Name, err)
		}
		for attribute, right := range map[string]func(string) bool{
			"Name": member.Owns, "Machine": func(text string) bool { return text == member.Name },
			"UidDomain": func(text string) bool { return text == member.UIDDomain },
		} {
			// An expression could give each job that asks another answer, so only a constant will do.
			if expr := packed.Lookup(classad.NameOf(attribute)); expr != nil {
				value, _ := expr.Constant()
				if text, ok := value.AsString(); !ok || !right(text) {
					return posing(attribute, expr.String())
				}
			}
		}
	}
	return nil
}
