package trust

import (
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/statefile"
)

const membershipFormat = 1

// A Membership is what a machine needs to take part in its pool.
type Membership struct {
	Key                    ed25519.PrivateKey
	Certificate, Authority Certificate
	Managers               []string // host:port; none on the machine of a lone manager
}

// Member returns what the certificate says of this machine.
func (m *Membership) Member() Member {
	member, _ := memberOf(m.Certificate.Certificate)
	return member
}

// Pin returns the pool's pin.
func (m *Membership) Pin() Pin { return PinOf(m.Authority.Certificate) }

// TLS returns what this machine presents. The authority goes along, for peers that have only its pin.
func (m *Membership) TLS() *tls.Certificate {
	return &tls.Certificate{Certificate: [][]byte{m.Certificate.Raw, m.Authority.Raw}, PrivateKey: m.Key, Leaf: m.Certificate.Certificate}
}

// A Keeper holds a machine's membership file, which one daemon renews and all of them read.
// It is safe for concurrent use.
type Keeper struct {
	path string

	mu      sync.Mutex
	current *Membership
	read    fs.FileInfo
}

// NewKeeper returns the keeper of a file that need not exist yet.
func NewKeeper(path string) *Keeper { return &Keeper{path: path} }

// Current returns the membership as the file has it now. If there is none, the error is [fs.ErrNotExist].
func (k *Keeper) Current() (*Membership, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := os.Stat(k.path)
	if err != nil {
		return nil, err
	}
	if k.current != nil && os.SameFile(info, k.read) && info.ModTime().Equal(k.read.ModTime()) {
		return k.current, nil
	}
	membership := &Membership{}
	if err := statefile.Read(k.path, membershipFormat, membership); err != nil {
		return nil, err
	}
	if len(membership.Key) != ed25519.PrivateKeySize || membership.Certificate.Certificate == nil || membership.Authority.Certificate == nil {
		return nil, fmt.Errorf("%s is damaged: it lacks a key or a certificate", k.path)
	}
	k.current, k.read = membership, info
	return membership, nil
}

// Save replaces the membership.
func (k *Keeper) Save(membership *Membership) error {
	return statefile.Write(k.path, membershipFormat, membership)
}
