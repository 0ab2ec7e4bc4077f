// Package access decides who a caller is and what they may do.
//
// A [Policy] is the pure part: the ALLOW and DENY lists, and the map from certificates to users.
// A [Guard] applies the current one to each call that a daemon gets.
package access

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// A Level is a kind of thing to do.
type Level string

// The levels. The first three are for users, and each includes those before it. The rest are for machines.
const (
	Read            Level = "READ"
	Write           Level = "WRITE"
	Administrator   Level = "ADMINISTRATOR"
	Daemon          Level = "DAEMON"
	AdvertiseStartd Level = "ADVERTISE_STARTD"
	AdvertiseSchedd Level = "ADVERTISE_SCHEDD"
)

// Levels returns every level.
func Levels() []Level {
	return []Level{Read, Write, Administrator, Daemon, AdvertiseStartd, AdvertiseSchedd}
}

// ParseLevel reads a level in any letter case.
func ParseLevel(text string) (Level, error) {
	if level := Level(strings.ToUpper(text)); slices.Contains(Levels(), level) {
		return level, nil
	}
	return "", fmt.Errorf("%q is not a level of access; they are %v", text, Levels())
}

// including returns the level, and those that include it.
func (l Level) including() []Level {
	ladder := []Level{Read, Write, Administrator}
	if at := slices.Index(ladder, l); at >= 0 {
		return ladder[at:]
	}
	return []Level{l}
}

// needing returns the level, and those whose denial denies it too.
func (l Level) needing() []Level {
	switch l {
	case Write:
		return []Level{Write, Read}
	case Administrator:
		return []Level{Administrator, Write, Read}
	case AdvertiseStartd, AdvertiseSchedd:
		return []Level{l, Daemon}
	}
	return []Level{l}
}

// A Peer is an identity, and where it calls from.
type Peer struct {
	User    string // name@domain
	Address netip.Addr
	Hosts   []string // names that are known to be its machine's
}

// A Policy is the configuration's say in access, at one moment.
type Policy struct {
	allow, deny  map[Level][]pattern
	superusers   []string
	flockFrom    []pattern      // none, for all who are invited
	certificates *x509.CertPool // that vouch for users, or nil
	mapping      mapping
	// namesAdministrators is set if the configuration does, and ALLOW_ADMINISTRATOR is not just the default.
	namesAdministrators bool
}

// LoadPolicy reads the knobs, and the files that they name.
func LoadPolicy(cfg *config.Config) (*Policy, error) {
	p := &Policy{allow: map[Level][]pattern{}, deny: map[Level][]pattern{}, superusers: cfg.List("QUEUE_SUPER_USERS")}
	p.flockFrom = patterns(cfg.List("FLOCK_FROM"))
	if d, ok := cfg.Definition("ALLOW_ADMINISTRATOR"); ok {
		p.namesAdministrators = d.Pos.File != ""
	}
	for _, level := range Levels() {
		p.allow[level], p.deny[level] = patterns(cfg.List("ALLOW_"+string(level))), patterns(cfg.List("DENY_"+string(level)))
	}
	if files := cfg.List("AUTH_SSL_SERVER_CAFILE"); len(files) > 0 {
		p.certificates = x509.NewCertPool()
		for _, file := range files {
			text, err := cfg.ReadFile(file)
			if err == nil && !p.certificates.AppendCertsFromPEM([]byte(text)) {
				err = errors.New(file + " holds no certificate in PEM form")
			}
			if err != nil {
				return nil, fmt.Errorf("AUTH_SSL_SERVER_CAFILE: %w", err)
			}
		}
	}
	if file := cfg.Get("CERTIFICATE_MAPFILE"); file != "" {
		text, err := cfg.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("CERTIFICATE_MAPFILE: %w", err)
		}
		if p.mapping, err = parseMapping(file, text); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Check returns why a peer does not have a level, or nil if it does.
func (p *Policy) Check(level Level, peer Peer) error {
	if err := p.denial(level, peer); err != nil {
		return err
	}
	for _, enough := range level.including() {
		if slices.ContainsFunc(p.allow[enough], peer.matches) {
			return nil
		}
	}
	return fmt.Errorf("ALLOW_%s does not cover %s", level, peer.User)
}

func (p *Policy) denial(level Level, peer Peer) error {
	for _, needed := range level.needing() {
		if slices.ContainsFunc(p.deny[needed], peer.matches) {
			return fmt.Errorf("DENY_%s covers %s", needed, peer.User)
		}
	}
	return nil
}

// namesHosts reports whether any entry needs the name of a peer's machine, which takes a look-up.
func (p *Policy) namesHosts() bool {
	return slices.ContainsFunc(Levels(), func(level Level) bool {
		return slices.ContainsFunc(p.allow[level], pattern.namesHost) || slices.ContainsFunc(p.deny[level], pattern.namesHost)
	})
}

// Superuser reports whether a user may change anyone's jobs. A name without a domain means the given one.
func (p *Policy) Superuser(user, domain string) bool {
	return slices.ContainsFunc(p.superusers, func(name string) bool { return name == user || name+"@"+domain == user })
}

// UserOf returns the user that a chain of certificates maps to. A name without a domain gets the given one.
func (p *Policy) UserOf(chain []*x509.Certificate, domain string) (string, error) {
	if p.certificates == nil {
		return "", errors.New("that machine takes no users' certificates, since its AUTH_SSL_SERVER_CAFILE is not set")
	}
	options := x509.VerifyOptions{Roots: p.certificates, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return "", fmt.Errorf("the certificate is not trusted: %w", err)
	}
	subject, err := subjectOf(chain[0])
	if err != nil {
		return "", err
	}
	user, ok := p.mapping.user(subject)
	if !ok {
		return "", fmt.Errorf("CERTIFICATE_MAPFILE has no line for %q", subject)
	}
	if !strings.Contains(user, "@") {
		user += "@" + domain
	}
	return user, nil
}
