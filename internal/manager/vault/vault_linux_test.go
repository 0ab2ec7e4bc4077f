package vault

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// records returns objects that are as long as a registry's machines, and have as much in them that does not compress.
func records(count int) (all [][]byte) {
	source, noise := rand.NewChaCha8([32]byte{}), make([]byte, 96)
	for i := range count {
		_, _ = source.Read(noise) // it cannot fail
		all = append(all, fmt.Appendf(nil, `{"Name":"node%d","Key":%q,"Rest":"%0200d"}`, i, base64.StdEncoding.EncodeToString(noise), 0))
	}
	return all
}

type bench struct {
	*Vault
	t       *testing.T
	leading etcd.Condition
}

func (b bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// store writes a document, and checks that it reads back.
func (b bench) store(text []byte) {
	b.t.Helper()
	b.check(b.Write(b.t.Context(), b.leading, "doc", 1, text))
	got, err := b.Read(b.t.Context(), "doc", 1)
	if b.check(err); !bytes.Equal(got, text) {
		b.t.Fatalf("%d bytes were written, and %d others read", len(text), len(got))
	}
}

func (b bench) entries(keysOnly bool) ([]etcd.Entry, int64) {
	b.t.Helper()
	keys := etcd.Below(b.prefix)
	keys.KeysOnly = keysOnly
	entries, revision, err := b.client.Get(b.t.Context(), keys)
	b.check(err)
	return entries, revision
}

func TestVault(t *testing.T) {
	server := testpool.StartEtcd(t)
	open := func(t *testing.T, endpoints ...string) bench {
		b := bench{Vault: New(etcd.New(endpoints, nil), "/"+t.Name(), []byte("secret")), t: t}
		_, revision, err := b.client.Txn(t.Context(), nil, etcd.Put(t.Name(), nil, 0))
		b.check(err)
		b.leading = etcd.CreatedAt(t.Name(), revision)
		return b
	}

	t.Run("a large pool fits, and a change to two writes little", func(t *testing.T) {
		count := 15_000 // which is several times what one request can hold
		if os.Getenv("KUNTUR_TEST_TIMED") == "1" {
			count = 100_000
		}
		b, machines := open(t, server.URL), records(count)
		b.store(bytes.Join(machines, []byte(",")))
		before, since := b.entries(true)
		b.store(bytes.Join(append(slices.Delete(machines, 500, 501), []byte(`{"Name":"new"}`)), []byte(",")))
		after, _ := b.entries(true)
		if written := len(slices.DeleteFunc(after, func(e etcd.Entry) bool { return e.Modified <= since })); written > 6 {
			t.Errorf("%d keys of %d were written", written, len(before))
		}
		b.store([]byte("{}"))
		if left, _ := b.entries(true); len(left) != 2 {
			t.Errorf("%d keys are left for a head and one piece", len(left))
		}
	})

	t.Run("nothing is in the clear, or taken on trust", func(t *testing.T) {
		b := open(t, server.URL)
		if _, err := b.Read(t.Context(), "doc", 1); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("before any write: %v", err)
		}
		b.store([]byte(`{"Key":"swordfish"}`))
		entries, _ := b.entries(false)
		if slices.ContainsFunc(entries, func(e etcd.Entry) bool { return bytes.Contains(e.Value, []byte("swordfish")) }) {
			t.Error("etcd has the text")
		}
		if _, err := New(b.client, b.prefix, []byte("another")).Read(t.Context(), "doc", 1); !errors.Is(err, ErrForeign) {
			t.Errorf("with another secret: %v", err)
		}
		if _, err := b.Read(t.Context(), "doc", 2); err == nil || !strings.Contains(err.Error(), "has format 1.1, and this Kuntur reads format 1.2") {
			t.Errorf("in another format: %v", err)
		}
		entries[1].Value[20]++
		_, _, err := b.client.Txn(t.Context(), nil, etcd.Put(string(entries[1].Key), entries[1].Value, 0))
		b.check(err)
		if _, err := New(b.client, b.prefix, []byte("secret")).Read(t.Context(), "doc", 1); err == nil {
			t.Error("a damaged piece is read")
		}
	})

	t.Run("a deposed leader writes nothing", func(t *testing.T) {
		b := open(t, server.URL)
		b.store([]byte("1"))
		_, before, err := b.client.Txn(t.Context(), nil, etcd.Delete(t.Name()))
		b.check(err)
		err = b.Write(t.Context(), b.leading, "doc", 1, []byte("2"))
		if _, after := b.entries(true); !errors.Is(err, ErrDeposed) || after != before {
			t.Errorf("the write gave %v, and took etcd from revision %d to %d", err, before, after)
		}
	})

	t.Run("a refusal after an uncertain try ends the write", func(t *testing.T) {
		b := open(t, server.URL)
		b.store([]byte("1"))
		target, _ := url.Parse(server.URL) // etcd has taken it
		var writes atomic.Int64
		full := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case !strings.HasSuffix(r.URL.Path, "txn"):
				httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			case writes.Add(1) == 1:
				w.WriteHeader(http.StatusBadGateway)
			default:
				http.Error(w, `{"code":8,"message":"database space exceeded"}`, http.StatusTooManyRequests)
			}
		}))
		defer full.Close()
		err := New(etcd.New([]string{full.URL}, nil), b.prefix, []byte("secret")).Write(t.Context(), b.leading, "doc", 1, []byte("1"))
		if !errors.Is(err, ErrUnsure) || !strings.Contains(err.Error(), "space exceeded") {
			t.Errorf("the write gave %v", err)
		}
	})

	t.Run("a write outlasts lost answers and a dead endpoint", func(t *testing.T) {
		target, _ := url.Parse(server.URL) // etcd has taken it
		proxy := httputil.NewSingleHostReverseProxy(target)
		var lose atomic.Int64 // the answer to which transaction from now
		proxy.ModifyResponse = func(answer *http.Response) error {
			if strings.HasSuffix(answer.Request.URL.Path, "txn") && lose.Add(-1) == 0 {
				answer.StatusCode = http.StatusBadGateway
			}
			return nil
		}
		flaky := httptest.NewServer(proxy)
		defer flaky.Close()
		b := open(t, flaky.URL, "http://127.0.0.1:"+testpool.FreePort(t))
		for which := range int64(2) {
			lose.Store(which + 1)
			if b.store(fmt.Append(nil, which)); lose.Load() > 0 {
				t.Error("no answer was lost")
			}
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte("}"), 300_000)
	f.Add([]byte(`{"a":1},`), 50_000)
	f.Add([]byte{}, 0)
	f.Fuzz(func(t *testing.T, unit []byte, count int) {
		text := bytes.Repeat(unit, min(max(count, 0), (1<<20)/(len(unit)+1)))
		pieces := split(text)
		if !bytes.Equal(slices.Concat(pieces...), text) || slices.ContainsFunc(pieces, func(p []byte) bool { return len(p) == 0 || len(p) > largestPiece }) {
			t.Errorf("%d bytes are split wrongly, into %d pieces", len(text), len(pieces))
		}
	})
}
