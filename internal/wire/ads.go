package wire

import (
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// LocalStartd is the key by which a schedd knows the startd on its own machine, whose host name may change
// while jobs run. Others go by their member ids.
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
		if err := checkSize(packed); err != nil {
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

// checkSize refuses an ad that is too large to pass on, or resources that sums and shares would go wrong on.
func checkSize(ad job.Packed) error {
	const longestAd, mostOfAnything = 1 << 20, 1 << 44
	if len(ad) > longestAd {
		return errors.New("it is past the limit of 1 MiB")
	}
	for _, resource := range []string{"Cpus", "Memory", "Disk"} {
		if text, ok := ad.Text(resource); ok {
			if amount, err := strconv.ParseInt(text, 10, 64); err != nil || amount < 0 || amount > mostOfAnything {
				return fmt.Errorf("%s = %.40s is not an amount", resource, text)
			}
		}
	}
	return ad.Check()
}
