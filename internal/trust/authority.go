package trust

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"net/url"
	"time"
)

// clockSlack is how far behind the manager's a machine's clock may be.
const clockSlack = 24 * time.Hour

// An Authority signs a pool's certificates and tokens. It is stored as it is, in JSON.
type Authority struct {
	Key         ed25519.PrivateKey
	Certificate Certificate
}

// A Certificate is stored as its DER bytes.
type Certificate struct{ *x509.Certificate }

// NewAuthority returns the authority of a new pool.
func NewAuthority(now time.Time) (*Authority, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Kuntur"}, CommonName: "pool " + rand.Text()[:10]},
		NotBefore: now.Add(-clockSlack), NotAfter: now.AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := sign(template, template, public, key)
	return &Authority{Key: key, Certificate: certificate}, err
}

// ManagerName is in the certificates of managers alone, for programs such as Prometheus that can only check a host name.
const ManagerName = "kuntur-manager"

// Issue certifies that the holder of a key is a member.
func (a *Authority) Issue(member Member, key crypto.PublicKey, now time.Time, lifetime time.Duration) (Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: member.Name}, URIs: []*url.URL{member.uri()},
		NotBefore: now.Add(-clockSlack), NotAfter: now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if member.Has(Manager) {
		template.DNSNames = []string{ManagerName}
	}
	return sign(template, a.Certificate.Certificate, key, a.Key)
}

func sign(template, parent *x509.Certificate, subject crypto.PublicKey, signer ed25519.PrivateKey) (Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, subject, signer)
	if err != nil {
		return Certificate{}, err
	}
	return ParseCertificate(der)
}

// ParseCertificate reads DER bytes.
func ParseCertificate(der []byte) (Certificate, error) {
	parsed, err := x509.ParseCertificate(der)
	return Certificate{parsed}, err
}

// MarshalJSON returns the DER bytes as a string.
func (c Certificate) MarshalJSON() ([]byte, error) { return json.Marshal(c.Raw) }

// UnmarshalJSON is the inverse of [Certificate.MarshalJSON].
func (c *Certificate) UnmarshalJSON(text []byte) (err error) {
	var der []byte
	if err = json.Unmarshal(text, &der); err == nil {
		*c, err = ParseCertificate(der)
	}
	return err
}

// RenewAt returns when half of the certificate's life is over.
func (c Certificate) RenewAt() time.Time {
	issued := c.NotBefore.Add(clockSlack)
	return issued.Add(c.NotAfter.Sub(issued) / 2)
}
