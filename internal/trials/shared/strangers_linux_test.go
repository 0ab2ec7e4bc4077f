package shared

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The daemons' addresses, in a test's own network.
const (
	manager, schedd = "127.0.0.1:9618", "127.0.0.1:9620"
	scheddPort      = "SCHEDD_PORT = 9620"
)

type authority struct{ *trust.Authority }

func authorityOf(t *testing.T, root *testpool.Pool) authority {
	t.Helper()
	var record registry.Registry
	check(t, statefile.Read(layout.Of(root.Config()).Registry(), registry.Format, &record))
	sh(t, root, "condor_token_create") // which returns when the schedd has its port too
	return authority{record.Authority}
}

func (a authority) pin() trust.Pin { return trust.PinOf(a.Certificate.Certificate) }

// A credential is what a client shows to the pool with a pin.
type credential struct {
	pin         trust.Pin
	certificate *tls.Certificate
	token       string
	guest       string // the id of the schedd in that pool, if it flocks there
}

func (c credential) dial(t *testing.T, address string) *grpc.ClientConn {
	t.Helper()
	target := wire.Target{Addresses: []string{address}, Pins: []trust.Pin{c.pin}, Role: trust.Manager, Own: c.certificate}
	if c.guest != "" {
		target.Role, target.Member = trust.Flock, c.guest
	}
	conn, _, err := wire.Reach(t.Context(), target)
	check(t, err)
	client, err := wire.Over(conn, c.token)
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// methods returns every method of the protocol, as Service/Method.
func methods() (names []string) {
	protoregistry.GlobalFiles.RangeFilesByPackage("kuntur", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				names = append(names, fmt.Sprint(service.Name(), "/", service.Methods().Get(j).Name()))
			}
		}
		return true
	})
	return names
}

// admitted calls every method of a daemon with an empty message, and returns those that were not turned away.
func (c credential) admitted(t *testing.T, address string, refusal codes.Code) string {
	t.Helper()
	conn := c.dial(t, address)
	var names []string
	for _, method := range methods() {
		ctx, cancel := context.WithTimeout(t.Context(), testpool.Patience)
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/kuntur."+method)
		if err == nil {
			_, _ = stream.SendMsg(&wire.Empty{}), stream.CloseSend() // the answer says what went wrong
			err = stream.RecvMsg(&wire.Empty{})
		}
		cancel()
		unserved := status.Code(err) == codes.Unimplemented && strings.Contains(err.Error(), "unknown service")
		if errors.Is(err, io.EOF) || !unserved && status.Code(err) != refusal {
			names = append(names, path.Base(method))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func getsNothing(t *testing.T, c credential) {
	t.Helper()
	equal(t, "at the schedd", c.admitted(t, schedd, codes.Unauthenticated), "")
	equal(t, "at the manager", c.admitted(t, manager, codes.Unauthenticated), "Join")
	_, err := wire.NewAuthorityClient(c.dial(t, manager)).Join(t.Context(), application(t, "a guess", "stranger", newKey(t)))
	equal(t, "joining with no invitation", status.Code(err), codes.PermissionDenied)
}

func newKey(t *testing.T) ed25519.PrivateKey {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	return key
}

func application(t *testing.T, secret, name string, key ed25519.PrivateKey) *wire.JoinRequest {
	t.Helper()
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	check(t, err)
	return &wire.JoinRequest{Secret: []byte(secret), Name: name, PublicKey: public, SwitchesUsers: true}
}

// enrol joins the pool as a machine does, with an invitation that a user makes with these flags.
func enrol(t *testing.T, inviter *testpool.Pool, flags, name string) credential {
	t.Helper()
	invitation, err := trust.ParseInvitation(sh(t, inviter, "kuntur invite "+flags))
	check(t, err)
	c, key := credential{pin: invitation.Pin}, newKey(t)
	request := application(t, invitation.Secret, name, key)
	request.Guest = strings.Contains(flags, "flock")
	granted, err := wire.NewAuthorityClient(c.dial(t, manager)).Join(t.Context(), request)
	check(t, err)
	c.certificate = &tls.Certificate{Certificate: [][]byte{granted.Der}, PrivateKey: key}
	return c
}

// managerBy returns a certificate that says it is the manager's, from whoever has a key.
func managerBy(t *testing.T, by *trust.Authority, key ed25519.PrivateKey, issued time.Time) *tls.Certificate {
	t.Helper()
	member := trust.Member{ID: "manager", Name: head, UIDDomain: testpool.Domain, Roles: []trust.Role{trust.Manager, trust.Access, trust.Execute}}
	certificate, err := by.Issue(member, key.Public(), issued, time.Hour)
	check(t, err)
	return (&trust.Membership{Key: key, Certificate: certificate, Authority: by.Certificate}).TLS()
}

func rootsToken(t *testing.T, by *trust.Authority, issued time.Time) string {
	t.Helper()
	token, err := by.Sign(trust.Token{User: "root@" + testpool.Domain}, testpool.Domain, issued, time.Hour)
	check(t, err)
	return token
}

func forgedTokens(t *testing.T, ours authority, other *trust.Authority, alices string) map[string]string {
	t.Helper()
	signed := func(method jwt.SigningMethod, key any) string {
		token, err := jwt.NewWithClaims(method, jwt.MapClaims{"sub": "root@" + testpool.Domain, "pool": ours.pin()}).SignedString(key)
		check(t, err)
		return token
	}
	parts := strings.Split(alices, ".")
	claims, err := base64.RawURLEncoding.DecodeString(parts[1])
	check(t, err)
	parts[1] = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(claims), "alice@", "root@", 1)))
	return map[string]string{
		"a bare name":                 "root@" + testpool.Domain,
		"an expired token":            rootsToken(t, ours.Authority, time.Now().Add(-2*time.Hour)),
		"another pool's token":        rootsToken(t, other, time.Now()),
		"an altered token":            strings.Join(parts, "."),
		"an unsigned token":           signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"a token with another key":    signed(jwt.SigningMethodEdDSA, other.Key),
		"a token with the public key": signed(jwt.SigningMethodHS256, []byte(ours.Key.Public().(ed25519.PublicKey))),
	}
}

func TestStrangersGetNothing(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, scheddPort, "ALLOW_ADMINISTRATOR = *")
		ours := authorityOf(t, root)
		other, err := trust.NewAuthority(time.Now())
		check(t, err)
		worker := enrol(t, root, "", "worker").certificate
		workers, err := trust.ParseCertificate(worker.Certificate[0])
		check(t, err)
		withOurs := managerBy(t, other, newKey(t), time.Now())
		withOurs.Certificate[1] = ours.Certificate.Raw
		strangers := map[string]credential{
			"nothing":                          {},
			"a self-signed certificate":        {certificate: managerBy(t, other, other.Key, time.Now())},
			"another pool's certificate":       {certificate: managerBy(t, other, newKey(t), time.Now())},
			"the same, with our authority":     {certificate: withOurs},
			"a certificate that a worker made": {certificate: managerBy(t, &trust.Authority{Key: worker.PrivateKey.(ed25519.PrivateKey), Certificate: workers}, newKey(t), time.Now())},
		}
		for name, token := range forgedTokens(t, ours, other, sh(t, root, "condor_token_create -identity alice")) {
			strangers[name] = credential{token: token}
		}
		for name, c := range strangers {
			c.pin = ours.pin()
			t.Run(name, func(t *testing.T) { getsNothing(t, c) })
		}
		// The handshake fails for a client that shows a member's certificate without having its key.
		thief := credential{pin: ours.pin(), certificate: &tls.Certificate{Certificate: worker.Certificate, PrivateKey: newKey(t)}}
		equal(t, "a copied certificate", thief.admitted(t, manager, codes.Unavailable)+thief.admitted(t, schedd, codes.Unavailable), "")
		expired := credential{pin: ours.pin(), certificate: managerBy(t, ours.Authority, newKey(t), time.Now().Add(-2*time.Hour))}
		equal(t, "an expired certificate, at the manager", expired.admitted(t, manager, codes.Unauthenticated), "Join Renew")
		equal(t, "an expired certificate, at the schedd", expired.admitted(t, schedd, codes.Unauthenticated), "")
	})
}

func TestEachIdentityHasOnlyItsMethods(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort, "DENY_DAEMON = condor@banned")
		pin := authorityOf(t, root).pin()
		token := func(flags string) credential {
			return credential{pin: pin, token: sh(t, root, "condor_token_create "+flags)}
		}
		// Transfer is let in wherever Work is, but refuses an empty request as it refuses a stranger.
		for _, c := range []struct {
			who string
			credential
			manager, schedd string
		}{
			{"a worker", enrol(t, root, "", "worker"), "Advertise Attend Follow Join Ping Relay Renew", "Ping Work"},
			{"an access point", enrol(t, root, "--role access", "ap"), "Ads Answer Attend Follow Hinder Join Ping ProveToken Renew Request Slots", "Ping"},
			{"a guest", enrol(t, root, "--role flock", "guest"), "Answer Follow Join Ping Renew Request Slots", "Ping"},
			{"a denied machine", enrol(t, root, "", "banned"), "Join Ping", "Ping"},
			{"a reader", token("-identity alice -authz READ"), "Ads Fleets Hinder Join Locate Ping Relay Send Slots", "Ads Batches Changes Describe Explain History Jobs List Listen Ping Samples Slots Totals Watch"},
			{"a user named as a machine", token("-identity condor@worker -authz DAEMON -authz ADVERTISE_STARTD"), "Join Ping", "Ping"},
		} {
			equal(t, c.who+" at the manager", c.admitted(t, manager, codes.PermissionDenied), c.manager)
			equal(t, c.who+" at the schedd", c.admitted(t, schedd, codes.PermissionDenied), c.schedd)
		}
	})
}
