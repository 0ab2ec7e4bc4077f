package fleet

import (
	"crypto/ed25519"
	"fmt"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// sibling returns the membership of another machine on the same terms. It is signed here, since the manager would
// rewrite and sync its whole registry for each of thousands.
func sibling(first *trust.Membership, authority *trust.Authority, number int) (*trust.Membership, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	member := first.Member()
	member.ID, member.Name = member.ID+strconv.Itoa(number), nameOf(number)
	membership := &trust.Membership{Key: key, Managers: first.Managers, Authority: first.Authority}
	membership.Certificate, err = authority.Issue(member, public, time.Now(), time.Until(first.Certificate.NotAfter))
	return membership, err
}

func nameOf(number int) string { return fmt.Sprintf("node%04d.fleet.test", number) }
