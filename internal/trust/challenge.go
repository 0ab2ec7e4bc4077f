package trust

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// HTCondor's clients never send a token's signature. They send the rest, and both ends prove that they have the signature
// by MACs over two nonces. An Ed25519 signature is a function of the key and the text, so the authority can work it out again.

// TokenKeyName is what a token calls the key that signed it. HTCondor's clients pass over a token that names none.
const TokenKeyName = "POOL"

// NonceBytes is the length of each end's nonce.
const NonceBytes = 256

// macSalt is a constant of the protocol, in hexadecimal.
const macSalt = "3e4a502047d5f4e5dc7c69bb5210cbb6167add8084f7dd9ef3ad2cca71d283dd114a4fbb7b1ee90adfa862c44304de5473a3172f735c2cbb6e775b5d40d39fac" +
	"e873182523f9252b623be0d4b167a3a8040cacfee9ee3da02c0abbf4d9d8b11f89004c943923ce5d9508bb3f04bc66a3fa20a13a416c5e6f4e0d3187d45fc783" +
	"35c5e485db2c5a3717970cc26e7b6b9d1965b47a67df77a31f22f08a6c0ba57097a21a9ca7c60424f72739ab5cb915a4185bd109828e35e42108ab851c08a3df" +
	"fde0e3b06f3d3938cdad6df6ef9a6f6dc2cb74f0228512eb7a3d6823010684b015c12ac3014c4f9f938e384dad1e3bd745ff8c141fd70b465ba8af5d1b98b4b1"

// A Challenge is the answer to a client that says that it has a token.
type Challenge struct {
	Name       string // the server's
	Nonce, MAC []byte

	token    string
	expected []byte
}

// Challenge takes a token without its signature, the name that its holder goes by, and the holder's nonce. It gives away nothing of the signature.
func (a *Authority) Challenge(unsigned, holder string, nonce []byte) (Challenge, error) {
	signature := ed25519.Sign(a.Key, []byte(unsigned))
	c := Challenge{Name: "condor@pool", Nonce: make([]byte, NonceBytes), token: unsigned + "." + base64.RawURLEncoding.EncodeToString(signature)}
	if pin, _ := PeekToken(c.token); pin != PinOf(a.Certificate.Certificate) {
		return Challenge{}, errors.New("the token is for another pool")
	}
	if _, err := VerifyToken(c.token, a.Certificate.Certificate); err != nil {
		return Challenge{}, err
	}
	// With a NUL in the name, or a short nonce, one end's MAC could be had for the other's.
	if len(nonce) != NonceBytes || strings.Contains(holder, "\x00") {
		return Challenge{}, errors.New("the claim to a token is malformed")
	}
	salt, _ := hex.DecodeString(macSalt) // it is hexadecimal
	key, err := hkdf.Key(sha256.New, signature, append(salt, unsigned...), "master ka", sha256.Size)
	if err != nil {
		return Challenge{}, err
	}
	mac := func(parts ...[]byte) []byte {
		sum := hmac.New(sha1.New, key)
		sum.Write(slices.Concat(parts...))
		return sum.Sum(nil)
	}
	rand.Read(c.Nonce)
	c.MAC, c.expected = mac([]byte(holder+" "+c.Name+"\x00"), nonce, c.Nonce), mac([]byte(holder+"\x00"), c.Nonce)
	return c, nil
}

// Redeem returns the whole token, given the MAC that only its holder could make.
func (c Challenge) Redeem(mac []byte) (token string, _ error) {
	if len(c.expected) == 0 || !hmac.Equal(mac, c.expected) {
		return "", errors.New("the token was not signed by this pool")
	}
	return c.token, nil
}
