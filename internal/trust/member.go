// Package trust says who belongs to a pool, and proves it.
//
// The manager holds the pool's [Authority]. Each machine holds a [Membership]: its own key, and a
// certificate in which the authority has written down the [Member] that it is. An [Invitation] gets a new
// machine one, and a [Token] names a user. Both carry a [Pin] of the authority, so that no secret is
// sent before the other end has shown that it belongs to the same pool.
package trust

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A Role is what a machine may do in its pool.
type Role string

// The roles. The manager's machine has the first three.
const (
	Manager Role = "manager"
	Access  Role = "access"  // keeps a queue
	Execute Role = "execute" // runs jobs
	Flock   Role = "flock"   // keeps a queue in another pool, and sends the overflow here
)

// WithImplied returns the roles of a machine that was invited for one.
func (r Role) WithImplied() []Role {
	if r == Manager {
		return []Role{Manager, Access, Execute}
	}
	return []Role{r}
}

// A Member is a machine, as its certificate describes it. The machine cannot change any of this.
type Member struct {
	ID        string // unlike the name, never used again
	Name      string
	Roles     []Role
	UIDDomain string
	Serves    string // the one user whose jobs it may run, as name@domain, or "" for anyone's
	// SharedAccount is set for a machine that runs the jobs of many users under one account.
	SharedAccount bool
	// Switches is set for one that was given the jobs of many users because it can run each under another.
	Switches bool
	// Ends is when a pilot's membership does, in seconds since 1970. For any other machine it is 0.
	Ends int64 `json:",omitzero"`
}

// Over reports whether the member is a pilot whose time is up.
func (m Member) Over(now time.Time) bool { return m.Ends != 0 && now.Unix() >= m.Ends }

// Has reports whether the member has a role.
func (m Member) Has(role Role) bool { return slices.Contains(m.Roles, role) }

// MayRun reports whether the member may have the jobs of a user.
func (m Member) MayRun(user string) bool { return m.Serves == "" || m.Serves == user }

// Owns reports whether a daemon or slot may go by a name: the member's own, or anything at it.
func (m Member) Owns(name string) bool { return name == m.Name || strings.HasSuffix(name, "@"+m.Name) }

// CheckName reports why a machine or a domain cannot have a name.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
	}
	if name == "" || len(name) > 253 || strings.ContainsFunc(name, odd) || name[0] == '.' || name[0] == '-' {
		return fmt.Errorf("%q is not a valid name; use letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

const memberScheme = "kuntur"

func (m Member) uri() *url.URL {
	fields := url.Values{"id": {m.ID}, "name": {m.Name}, "domain": {m.UIDDomain}, "serves": {m.Serves}}
	for _, role := range m.Roles {
		fields.Add("role", string(role))
	}
	if m.SharedAccount {
		fields.Set("account", "shared")
	}
	if m.Switches {
		fields.Set("switches", "yes")
	}
	if m.Ends != 0 {
		fields.Set("ends", strconv.FormatInt(m.Ends, 10))
	}
	return &url.URL{Scheme: memberScheme, Opaque: "member", RawQuery: fields.Encode()}
}

func memberOf(certificate *x509.Certificate) (Member, bool) {
	if len(certificate.URIs) != 1 || certificate.URIs[0].Scheme != memberScheme {
		return Member{}, false
	}
	fields := certificate.URIs[0].Query()
	m := Member{
		ID: fields.Get("id"), Name: fields.Get("name"), UIDDomain: fields.Get("domain"), Serves: fields.Get("serves"),
		SharedAccount: fields.Get("account") == "shared", Switches: fields.Has("switches"),
	}
	m.Ends, _ = strconv.ParseInt(fields.Get("ends"), 10, 64) // most have none
	for _, role := range fields["role"] {
		m.Roles = append(m.Roles, Role(role))
	}
	return m, true
}

// ErrStranger says that a certificate is not one of the pool's.
var ErrStranger = errors.New("its certificate is not from this pool")

// Verify returns the member that a certificate describes, and whether the certificate has expired.
func Verify(leaf, authority *x509.Certificate, now time.Time) (member Member, expired bool, _ error) {
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	if expired = now.After(leaf.NotAfter); expired {
		now = leaf.NotAfter
	}
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return Member{}, false, fmt.Errorf("its certificate is dated %v, so one of the two clocks is wrong", leaf.NotBefore.Add(clockSlack))
	}
	member, ok := memberOf(leaf)
	if err != nil || !ok {
		return Member{}, false, ErrStranger
	}
	return member, expired, nil
}

// A Pin identifies a pool: it is the hash of its authority's certificate.
type Pin string

// PinOf returns the pin of an authority.
func PinOf(authority *x509.Certificate) Pin {
	sum := sha256.Sum256(authority.Raw)
	return Pin(base64.RawURLEncoding.EncodeToString(sum[:]))
}
