package pool

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// credentials returns the user's token for each pool, and gives a target those pools' pins and the user's certificate.
func (p *Pool) credentials(target *wire.Target) (map[trust.Pin]string, error) {
	if token := p.target.Token; token != "" {
		pin, _ := trust.PeekToken(token)
		target.Pins = append(target.Pins, pin)
		return map[trust.Pin]string{pin: token}, nil
	}
	tokens, err := readTokens(p.cfg)
	if err != nil {
		return nil, err
	}
	for pin := range tokens {
		target.Pins = append(target.Pins, pin)
	}
	return tokens, p.addCertificate(target)
}

// TokenDir returns where a user keeps their tokens.
func TokenDir(cfg *config.Config) string {
	home, _ := os.UserHomeDir() // without one, the path is relative and finds nothing
	return cmp.Or(cfg.Get("SEC_TOKEN_DIRECTORY"), filepath.Join(home, ".condor", "tokens.d"))
}

// A Token is one of the user's.
type Token struct {
	File    string
	Expired bool
	text    string
	pin     trust.Pin
}

// Tokens returns the user's tokens, by file name and then by line.
func Tokens(cfg *config.Config) (tokens []Token, _ error) {
	dir := TokenDir(cfg)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("read your tokens: %w", err)
	}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		text, _ := source.ReadFile(file) // what is not a readable file holds no token
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if pin, expired := trust.PeekToken(line); pin != "" {
				tokens = append(tokens, Token{file, expired, line, pin})
			}
		}
	}
	return tokens, nil
}

// readTokens returns a token for each pool: the first that has not expired.
func readTokens(cfg *config.Config) (map[trust.Pin]string, error) {
	all, err := Tokens(cfg)
	tokens, valid := map[trust.Pin]string{}, map[trust.Pin]bool{}
	for _, token := range all {
		if !valid[token.pin] {
			tokens[token.pin], valid[token.pin] = token.text, !token.Expired
		}
	}
	return tokens, err
}

func (p *Pool) addCertificate(target *wire.Target) error {
	file := p.cfg.Get("AUTH_SSL_CLIENT_CERTFILE")
	if file == "" {
		return nil
	}
	own, err := tls.LoadX509KeyPair(file, p.cfg.Get("AUTH_SSL_CLIENT_KEYFILE"))
	if err != nil {
		return fmt.Errorf("AUTH_SSL_CLIENT_CERTFILE and AUTH_SSL_CLIENT_KEYFILE: %w", err)
	}
	target.Own = &own
	files := p.cfg.List("AUTH_SSL_CLIENT_CAFILE")
	if len(files) == 0 && len(target.Pins) == 0 {
		return errors.New("AUTH_SSL_CLIENT_CAFILE is not set, so no pool can be recognised; point it to a copy of the pool's authority.pem")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("AUTH_SSL_CLIENT_CAFILE: %w", err)
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if authority, err := x509.ParseCertificate(block.Bytes); err == nil {
				target.Pins = append(target.Pins, trust.PinOf(authority))
			}
		}
	}
	return nil
}
