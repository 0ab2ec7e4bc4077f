package cedar

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A greeting is how a handshake ended.
type greeting struct {
	proof wire.Proof
	asked int64 // the command that is to be judged
}

// A method is a way for a client to prove who it is.
type method struct {
	name  string
	bit   int64
	prove func(*server, context.Context, *call) (wire.Proof, error)
}

func (m method) listedIn(list string) bool {
	return slices.ContainsFunc(splitList(strings.ToUpper(list)), func(name string) bool {
		return name == m.name || strings.TrimSuffix(strings.TrimPrefix(name, "ID"), "S") == m.name
	})
}

// greet returns when the client has proved who it is and the stream is encrypted. No setting of either end's can waive one or the other.
func (s *server) greet(ctx context.Context, c *call, conn net.Conn) (g greeting, _ error) {
	if c.number = c.Int(); c.number != authenticate {
		return g, cmp.Or(c.Err(), errors.New("it gave a command without saying who it is; remove SEC_CLIENT_NEGOTIATION = NEVER from its configuration"))
	}
	wish := literals(c.Ad())
	if err := c.Done(); err != nil {
		return g, err
	}
	c.number = wish.number("Command")
	if g.asked = c.number; c.number == securityAsk {
		g.asked = wish.number("AuthCommand")
	}
	if strings.EqualFold(wish.text("UseSession"), "YES") && !strings.EqualFold(wish.text("NewSession"), "YES") {
		c.PutAd("ReturnCode = \"SID_NOT_FOUND\"\n")
		return g, cmp.Or(c.End(), errors.New("it wants a security session that is not known here"))
	}
	theirs, err := publicKeyOf(wish)
	if err != nil {
		return g, err
	}
	own, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return g, err
	}
	methods := []method{{"TOKEN", 2048, (*server).proveToken}}
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	if to, _ := netip.ParseAddrPort(conn.LocalAddr().String()); canProveAccounts && (from.Addr().IsLoopback() || from.Addr().IsValid() && from.Addr() == to.Addr()) {
		methods = slices.Insert(methods, 0, method{"FS", 4, (*server).proveAccount})
	}
	// A client takes the server's list for the two ends' common one.
	methods = slices.DeleteFunc(methods, func(m method) bool { return !m.listedIn(wish.text("AuthMethods")) })
	if len(methods) == 0 {
		methods = []method{{name: "TOKEN"}} // which no offer matches, so that the client reports a failure to authenticate
	}
	c.PutAd(s.terms(methods, own.PublicKey()))
	_ = c.End() // the next read has the error
	if g.proof, err = s.identify(ctx, c, methods); err != nil {
		return g, err
	}
	g.proof.Address = from.Addr().Unmap()
	c.PutInt(0) // the method brings no key of its own
	_ = c.End()
	secret, err := own.ECDH(theirs)
	if err != nil {
		return g, err
	}
	key, err := hkdf.Key(sha256.New, secret, []byte("htcondor"), "keygen", 32)
	c.Encrypt(key)
	return g, cmp.Or(err, c.Err())
}

func publicKeyOf(wish literals) (*ecdh.PublicKey, error) {
	point, _ := base64.StdEncoding.DecodeString(wish.text("ECDHPublicKey")) // what is not a point is refused next
	key, err := ecdh.P256().NewPublicKey(point)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it offers no key for encryption; HTCondor's tools do from version 9.12, and this is %.80q", wish.text("RemoteVersion"))
	case !strings.Contains(strings.ToUpper(wish.text("CryptoMethods")), "AES"):
		return nil, errors.New("it does not offer AES; add that to SEC_CLIENT_CRYPTO_METHODS in its configuration")
	}
	return key, nil
}

func (s *server) terms(methods []method, key *ecdh.PublicKey) job.Packed {
	var names []string
	for _, m := range methods {
		names = append(names, m.name)
	}
	var ad job.Changes
	for _, name := range []string{"Enact", "Authentication", "Encryption", "Integrity"} {
		ad.Text(name, "YES")
	}
	ad.Bool("AuthRequired", true)
	ad.Text("AuthMethods", names[0])
	ad.Text("AuthMethodsList", strings.Join(names, ","))
	ad.Text("CryptoMethods", "AES")
	ad.Text("CryptoMethodsList", "AES")
	ad.Text("ECDHPublicKey", base64.StdEncoding.EncodeToString(key.Bytes()))
	ad.Text("IssuerKeys", trust.TokenKeyName)
	ad.Text("RemoteVersion", version.Condor())
	ad.Text("SessionDuration", "-3600") // so the client drops it when it next looks, even if its clock has been set back
	return ad.Packed()
}

// identify goes through the methods that both ends have, until one succeeds.
func (s *server) identify(ctx context.Context, c *call, methods []method) (wire.Proof, error) {
	var failures []error
	for {
		offered := c.Int()
		if c.Done() != nil {
			return wire.Proof{}, cmp.Or(errors.Join(failures...), c.Err())
		}
		at := slices.IndexFunc(methods, func(m method) bool { return offered&m.bit != 0 })
		if at < 0 {
			c.PutInt(0)
			_ = c.End()
			return wire.Proof{}, cmp.Or(errors.Join(failures...),
				errors.New("it has no way to prove who it is: on this machine it needs the method FS, and elsewhere IDTOKENS and a token from condor_token_create"))
		}
		c.PutInt(methods[at].bit)
		_ = c.End()
		proof, err := methods[at].prove(s, ctx, c)
		if err = cmp.Or(err, c.Err()); err == nil {
			return proof, nil
		}
		failures, methods = append(failures, fmt.Errorf("%s: %w", methods[at].name, err)), slices.Delete(methods, at, at+1)
	}
}

// giveVerdict ends the handshake. Clients print any code but AUTHORIZED, so a refusal's code has its cause.
func (c *call) giveVerdict(on command, refusal error) {
	var ad job.Changes
	if refusal == nil {
		ad.Text("ReturnCode", "AUTHORIZED")
	} else {
		ad.Text("ReturnCode", "DENIED: "+refusal.Error())
	}
	ad.Text("User", c.user)
	ad.Text("Sid", rand.Text())
	ad.Bool("TriedAuthentication", true)
	ad.Text("ValidCommands", strconv.FormatInt(on.number, 10))
	c.PutAd(ad.Packed())
	_ = c.End() // the error stays
}
