package trust

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// A Token lets whoever holds it act as a user, from any machine. It travels as a JSON Web Token.
type Token struct {
	User   string   // name@domain
	Levels []string // the most that it allows, or nil for all that the user may do
	// Expires is set by [VerifyToken] for a token that has a lifetime.
	Expires bool
}

type tokenClaims struct {
	jwt.RegisteredClaims
	Scope string `json:"scope,omitempty"`
	Pin   Pin    `json:"pool"`
}

// scopePrefix precedes each level in a token's scope, as in HTCondor's.
const scopePrefix = "condor:/"

// Sign returns a token's text. With no lifetime it never expires.
func (a *Authority) Sign(token Token, issuer string, now time.Time, lifetime time.Duration) (string, error) {
	claims := tokenClaims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: token.User, Issuer: issuer, ID: rand.Text(), IssuedAt: jwt.NewNumericDate(now)},
		Pin:              PinOf(a.Certificate.Certificate),
	}
	if lifetime > 0 {
		claims.ExpiresAt = jwt.NewNumericDate(now.Add(lifetime))
	}
	if len(token.Levels) > 0 {
		claims.Scope = scopePrefix + strings.Join(token.Levels, " "+scopePrefix)
	}
	signed := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	signed.Header["kid"] = TokenKeyName
	return signed.SignedString(a.Key)
}

// VerifyToken returns what a token says, if the authority signed it and it is still valid.
func VerifyToken(text string, authority *x509.Certificate) (Token, error) {
	var claims tokenClaims
	_, err := jwt.ParseWithClaims(text, &claims, func(*jwt.Token) (any, error) { return authority.PublicKey, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Token{}, errors.New("the token has expired; ask the pool's administrator for a new one")
	case err != nil:
		return Token{}, errors.New("the token was not signed by this pool")
	}
	token := Token{User: claims.Subject, Expires: claims.ExpiresAt != nil}
	for scope := range strings.FieldsSeq(claims.Scope) {
		token.Levels = append(token.Levels, strings.TrimPrefix(scope, scopePrefix))
	}
	return token, nil
}

// PeekToken returns the pool that a token is for and whether it has expired, without checking its signature.
func PeekToken(text string) (pin Pin, expired bool) {
	var claims tokenClaims
	if _, _, err := jwt.NewParser().ParseUnverified(text, &claims); err != nil {
		return "", false
	}
	return claims.Pin, claims.ExpiresAt != nil && time.Now().After(claims.ExpiresAt.Time)
}
