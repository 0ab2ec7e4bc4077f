// Package vault keeps JSON documents of any size in etcd, encrypted and authenticated with a secret that etcd never sees.
//
//	PREFIX/documents/NAME   the head: the formats, and the list of the pieces
//	PREFIX/pieces/NAME/ID   a piece, named after what it holds
//
// A write adds the pieces that are new, and then replaces the head and removes the pieces that are no longer listed.
package vault

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
)

// layout is the format of the keys, the heads and the pieces.
const layout = 1

// A request gets this long, and has at most so many pieces or deletions. etcd takes 128 changes in a transaction.
const (
	patience      = 5 * time.Second
	mostPieces    = 4
	mostDeletions = 100
)

// ErrForeign says that a value was not sealed with this secret.
var ErrForeign = errors.New("it belongs to another pool, or is damaged")

// ErrDeposed says that the condition of a write no longer holds.
var ErrDeposed = errors.New("this manager no longer leads")

// ErrUnsure says that etcd refuses a write of which an earlier try may yet be carried out. Only the end of the condition settles that.
var ErrUnsure = errors.New("an earlier try may yet be carried out")

// A Vault is safe for concurrent use.
type Vault struct {
	client *etcd.Client
	prefix string
	cipher cipher.AEAD
	naming []byte

	mu     sync.Mutex
	cached map[string]map[string][]byte // each document's pieces when it was last read
}

type head struct {
	Layout, Format int
	Sealed         []byte // the ids of the pieces
}

// New returns the vault under a prefix.
func New(client *etcd.Client, prefix string, secret []byte) *Vault {
	keys, _ := hkdf.Key(sha256.New, secret, nil, "kuntur vault", 64) // these three fail only for other sizes
	block, _ := aes.NewCipher(keys[:32])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return &Vault{client: client, prefix: prefix, cipher: sealer, naming: keys[32:], cached: map[string]map[string][]byte{}}
}

func (v *Vault) headKey(name string) string { return v.prefix + "/documents/" + name }
func (v *Vault) shelf(name string) string   { return v.prefix + "/pieces/" + name }

// AwaitChange returns once any document has changed since a revision, or may have.
func (v *Vault) AwaitChange(ctx context.Context, since int64) error {
	return v.client.AwaitChange(ctx, etcd.Below(v.prefix+"/documents"), since)
}

// Versions returns the revision in which each document was last written, and that as of which this is so.
func (v *Vault) Versions(ctx context.Context) (map[string]int64, int64, error) {
	keys := etcd.Below(v.prefix + "/documents")
	keys.KeysOnly = true
	heads, revision, err := v.get(ctx, keys)
	versions := map[string]int64{}
	for _, entry := range heads {
		versions[path.Base(string(entry.Key))] = entry.Modified
	}
	return versions, revision, err
}

func (v *Vault) get(ctx context.Context, keys etcd.Range) ([]etcd.Entry, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return v.client.Get(ctx, keys)
}

// one returns an entry that is all zero if there is none.
func (v *Vault) one(ctx context.Context, key string) (etcd.Entry, error) {
	entries, _, err := v.get(ctx, etcd.Only(key))
	return append(entries, etcd.Entry{})[0], err
}

// Check returns the error that [Vault.Read] would find in a document's head.
func (v *Vault) Check(ctx context.Context, name string, format int) error {
	_, err := v.list(ctx, name, format)
	return err
}

func (v *Vault) list(ctx context.Context, name string, format int) (ids []string, _ error) {
	entry, err := v.one(ctx, v.headKey(name))
	var h head
	switch {
	case err != nil:
		return nil, err
	case entry.Modified == 0:
		return nil, fs.ErrNotExist
	case json.Unmarshal(entry.Value, &h) == nil && (h.Layout != layout || h.Format != format):
		return nil, fmt.Errorf("%s in etcd has format %d.%d, and this Kuntur reads format %d.%d; run the Kuntur that wrote it", entry.Key, h.Layout, h.Format, layout, format)
	}
	text, err := v.unseal(name, h.Sealed)
	if err != nil {
		return nil, fmt.Errorf("%s in etcd: %w", entry.Key, err)
	}
	err = json.Unmarshal(text, &ids)
	return ids, err
}

// Read returns a document, or [fs.ErrNotExist]. It fails if a write takes a piece from under it.
func (v *Vault) Read(ctx context.Context, name string, format int) ([]byte, error) {
	ids, err := v.list(ctx, name, format)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	before := v.cached[name]
	v.mu.Unlock()
	var text []byte
	pieces := map[string][]byte{}
	for _, id := range ids {
		if pieces[id] = before[id]; pieces[id] == nil {
			entry, err := v.one(ctx, v.shelf(name)+"/"+id)
			if pieces[id] = entry.Value; err != nil {
				return nil, err
			}
		}
		plain, err := v.unseal(name+"/"+id, pieces[id])
		if err != nil {
			return nil, fmt.Errorf("%s/%s in etcd is missing or damaged", v.shelf(name), id)
		}
		text = append(text, plain...)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cached[name] = pieces
	return text, nil
}

// Write replaces a document, provided that a condition holds. There is one write of a document at a time. It goes on
// trying while etcd does not answer, so the outcome is unknown only if the context has ended, or with [ErrUnsure].
func (v *Vault) Write(ctx context.Context, leading etcd.Condition, name string, format int, text []byte) error {
	const mostRefusals = 5
	var tried [][]byte
	for refusals := 0; ; {
		err := v.attempt(ctx, leading, name, format, text, &tried)
		refused := errors.As(err, new(etcd.Refusal))
		// A refusal says nothing of an earlier try, which may have been carried out.
		if refused && tried != nil {
			if refusals++; refusals == mostRefusals {
				return fmt.Errorf("%w, and %w", err, ErrUnsure)
			}
		}
		if err == nil || errors.Is(err, ErrDeposed) || refused && tried == nil || !flow.Pause(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// attempt adds to tried each head that etcd may have taken.
func (v *Vault) attempt(ctx context.Context, leading etcd.Condition, name string, format int, text []byte, tried *[][]byte) error {
	was, err := v.one(ctx, v.headKey(name))
	if err != nil || slices.ContainsFunc(*tried, func(value []byte) bool { return bytes.Equal(value, was.Value) }) {
		return err
	}
	shelf := etcd.Below(v.shelf(name))
	shelf.KeysOnly = true
	shelved, _, err := v.get(ctx, shelf)
	if err != nil {
		return err
	}
	ids, added, dropped := v.plan(name, text, shelved)
	for batch := range slices.Chunk(added, mostPieces) {
		if _, err := v.commit(ctx, leading, name, was.Modified, batch...); err != nil {
			return err
		}
	}
	list, _ := json.Marshal(ids) // neither of these can fail
	value, _ := json.Marshal(head{layout, format, v.seal(name, list)})
	// Pieces go only along with a write of the head, which a later write that counts on them would then notice.
	for version, first := was.Modified, true; first || len(dropped) > 0; first = false {
		batch := dropped[:min(len(dropped), mostDeletions)]
		dropped = dropped[len(batch):]
		version, err = v.commit(ctx, leading, name, version, slices.Concat(batch, []etcd.Op{etcd.Put(v.headKey(name), value, 0)})...)
		switch {
		case err == nil:
		case !first:
			return nil // the next write finds the rest again
		case errors.As(err, new(etcd.Refusal)):
			return err
		default:
			*tried = append(*tried, value)
			return err
		}
	}
	return nil
}

// plan returns the ids of a text's pieces, and the changes that make the shelf hold just those.
func (v *Vault) plan(name string, text []byte, shelved []etcd.Entry) (ids []string, added, dropped []etcd.Op) {
	listed := map[string]bool{}
	for _, entry := range shelved {
		listed[string(entry.Key)] = false
	}
	for _, piece := range split(text) {
		mac := hmac.New(sha256.New, v.naming)
		mac.Write(piece)
		id := hex.EncodeToString(mac.Sum(nil)[:12])
		key := v.shelf(name) + "/" + id
		if _, there := listed[key]; !there {
			added = append(added, etcd.Put(key, v.seal(name+"/"+id, piece), 0))
		}
		ids, listed[key] = append(ids, id), true
	}
	for key, wanted := range listed {
		if !wanted {
			dropped = append(dropped, etcd.Delete(key))
		}
	}
	return ids, added, dropped
}

// commit also depends on the head's revision, so that a request which is held up on its way cannot undo a later write.
func (v *Vault) commit(ctx context.Context, leading etcd.Condition, name string, version int64, changes ...etcd.Op) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	held, revision, err := v.client.Txn(ctx, []etcd.Condition{leading, etcd.ModifiedAt(v.headKey(name), version)}, changes...)
	if err != nil || held {
		return revision, err
	}
	if held, _, err = v.client.Txn(ctx, []etcd.Condition{leading}); err == nil && !held {
		return 0, ErrDeposed
	}
	return 0, cmp.Or(err, errors.New("an earlier write has just arrived"))
}
