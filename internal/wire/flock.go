package wire

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A schedd that flocks is a guest of other pools, its hosts, and has a membership of each. Their startds dial its one port,
// and say by the TLS server name which membership they expect.

const guestSuffix = ".guest.kuntur"

// GuestName returns the server name for the guest that has an id in a pool.
func GuestName(pool trust.Pin, member string) string {
	sum := sha256.Sum256([]byte(string(pool) + " " + member))
	return fmt.Sprintf("%x%s", sum[:16], guestSuffix)
}

// A Host is a pool that a caller has come from.
type Host struct {
	// ID is this schedd's own for the membership. No pool chooses it, and it is never used again.
	ID         string
	Membership *trust.Membership
}

// Hosts is an option for [NewServer], with which it serves the startds of other pools too.
type Hosts struct {
	grpc.EmptyServerOption
	// Find takes a [GuestName], and returns nil for one that it does not know.
	Find func(serverName string) *Host
}

// FromHost is a connection that another pool's manager has relayed. Its address is only that manager's word,
// so it serves for nothing but a host's startds.
type FromHost struct{ net.Conn }

// present chooses the certificate for a caller, and notes in the proof if that is not of this machine's own pool.
func (c serverCredentials) present(conn net.Conn, proof *Proof) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if _, relayed := conn.(FromHost); !relayed && !strings.HasSuffix(hello.ServerName, guestSuffix) {
			membership, err := c.keeper.Current()
			if err != nil {
				return nil, err
			}
			return membership.TLS(), nil
		}
		if c.hosts.Find != nil {
			proof.Host = c.hosts.Find(hello.ServerName)
		}
		if proof.Host == nil {
			return nil, errors.New("this is no guest of the caller's pool")
		}
		return proof.Host.Membership.TLS(), nil
	}
}

func hostsIn(options []grpc.ServerOption) Hosts {
	for _, option := range options {
		if hosts, ok := option.(Hosts); ok {
			return hosts
		}
	}
	return Hosts{}
}

const foreignMark = "~"

// ForeignKey returns the key by which a schedd knows a member of a host. Ids repeat between pools, and keys do not.
func ForeignKey(host, member string) string { return foreignMark + host + "/" + member }

// SplitKey is the inverse of [ForeignKey]. The host is "" for a startd of the schedd's own pool.
func SplitKey(key string) (host, member string) {
	rest, foreign := strings.CutPrefix(key, foreignMark)
	if !foreign {
		return "", key
	}
	host, member, _ = strings.Cut(rest, "/")
	return host, member
}

// AllPlaced, in [Guidance.Placed], says that every job of a kind has found room.
const AllPlaced = -1

func (t Target) serverName() string {
	if t.Role != trust.Flock {
		return ""
	}
	return GuestName(t.Pins[0], t.Member)
}

// Role returns the one that the schedd must prove to have.
func (a *ScheddAddress) Role() trust.Role {
	if a.GetGuest() {
		return trust.Flock
	}
	return trust.Access
}
