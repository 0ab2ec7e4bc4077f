package wire

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A Proof is what a caller has shown of itself. Package access makes an identity of it.
type Proof struct {
	credentials.CommonAuthInfo
	Local     bool
	UID       int // as the kernel tells it, for a local caller
	Address   netip.Addr
	Chain     []*x509.Certificate // whose key the caller holds; not verified
	Shown     time.Time           // when the chain was
	Token     string              // not verified
	Host      *Host               // the pool whose authority the caller expects, or nil for this machine's own
	probation *probation          // for a caller on another machine
}

// AuthType makes Proof a [credentials.AuthInfo].
func (Proof) AuthType() string { return "kuntur" }

// Member is [trust.Verify] for the caller's certificate, as of when it was shown. A signature costs more than most
// calls do, so it is checked once for each connection.
func (p Proof) Member(authority *x509.Certificate) (_ trust.Member, expired bool, _ error) {
	v := p.probation.verified.Load()
	if v == nil || !v.authority.Equal(authority) {
		v = &verification{authority: authority}
		v.member, v.expired, v.err = trust.Verify(p.Chain[0], authority, p.Shown)
		p.probation.verified.Store(v)
	}
	return v.member, v.expired, v.err
}

type verification struct {
	authority *x509.Certificate
	member    trust.Member
	expired   bool
	err       error
}

// ProofOf returns the proof behind a call to a server from [NewServer].
func ProofOf(ctx context.Context) Proof {
	from, _ := peer.FromContext(ctx)
	proof := from.AuthInfo.(Proof)
	if proof.Token == "" {
		proof.Token, _ = strings.CutPrefix(Metadata(ctx, "authorization"), "Bearer ")
	}
	return proof
}

// Metadata returns a value that came with a call, or "".
func Metadata(ctx context.Context, key string) string {
	if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
		return values[0]
	}
	return ""
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false } // gRPC does not see the TLS under it

// LocalUID returns who is at the other end of a connection to a daemon's socket.
func LocalUID(conn net.Conn) (int, error) {
	uid, _, err := localCaller(conn)
	return uid, err
}
