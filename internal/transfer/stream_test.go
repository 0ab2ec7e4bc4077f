package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type parcel struct {
	Entry
	content string
}

// A recorder is a sink that keeps its entries, but refuses those named "bad" unread.
type recorder []parcel

var errBad = errors.New("bad")

func (r *recorder) Put(ctx context.Context, entry Entry, content io.Reader) error {
	if entry.Item == "bad" {
		return errBad
	}
	var text strings.Builder
	err := Copy(ctx, &text, content, entry.Size)
	*r = append(*r, parcel{entry, text.String()})
	return err
}

func plain(item, below, content string) parcel {
	return parcel{Entry{Item: item, Below: below, Mode: 0o644, Size: int64(len(content)), Modified: time.Unix(1, 0)}, content}
}

func encode(t rapid.TB, parcels ...parcel) []byte {
	var wire bytes.Buffer
	stream := NewStream(&wire, nil)
	for _, p := range parcels {
		_ = stream.Put(context.Background(), p.Entry, strings.NewReader(p.content)) // End repeats the error
	}
	if err := stream.End(); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func TestAStreamArrivesWholeOrFails(t *testing.T) {
	name := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 20), func(name []byte) string { return "x" + string(name) })
	parcels := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) parcel {
		p := plain(name.Draw(t, "item"), name.Draw(t, "below"), "")
		p.Mode, p.Modified = fs.FileMode(rapid.IntRange(0, 0o777).Draw(t, "mode")), time.Unix(0, rapid.Int64().Draw(t, "modified"))
		if rapid.Bool().Draw(t, "directory") {
			p.Mode |= fs.ModeDir
		} else {
			p.content = strings.Repeat(name.Draw(t, "content"), rapid.IntRange(0, streamBuffer/4).Draw(t, "times"))
			p.Size = int64(len(p.content))
		}
		return p
	}), 0, 6)
	rapid.Check(t, func(t *rapid.T) {
		want := parcels.Draw(t, "parcels")
		data, how := encode(t, want...), Receiving{Persist: rapid.Bool().Draw(t, "persist")}
		var got recorder
		if err := Receive(context.Background(), bytes.NewBuffer(data), &got, how); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%d of %d entries arrived, or they differ: %v", len(got), len(want), err)
		}
		if Receive(context.Background(), bytes.NewBuffer(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]), &got, how) == nil {
			t.Fatal("a stream that was cut short was taken for whole")
		}
	})
}

func TestARefusedEntryKeepsBackTheRestOnlyIfAsked(t *testing.T) {
	for persist, want := range map[bool]recorder{false: nil, true: {plain("good", "", "2")}} {
		var got recorder
		data := encode(t, plain("bad", "", "111"), plain("good", "", "2"))
		if err := Receive(t.Context(), bytes.NewBuffer(data), &got, Receiving{Persist: persist}); !errors.Is(err, errBad) || !slices.Equal(got, want) {
			t.Errorf("persist %v: got %v, %v", persist, got, err)
		}
	}
}

type memoryCache struct {
	files   map[string][]byte
	fetches int
}

func (c *memoryCache) Use(_ context.Context, digest []byte, _ int64, fetch func() (io.Reader, error), use func(io.Reader) error) error {
	if c.files[string(digest)] == nil {
		content, err := fetch()
		if c.fetches++; err == nil {
			c.files[string(digest)], err = io.ReadAll(content)
		}
		if err != nil {
			return err
		}
	}
	return use(bytes.NewReader(c.files[string(digest)]))
}

func TestALargeFileIsSentAgainOnlyWhenItHasChanged(t *testing.T) {
	path, cache, digests := filepath.Join(t.TempDir(), "input"), &memoryCache{files: map[string][]byte{}}, &Digests{}
	for _, c := range []struct {
		letter  string
		fetches int
	}{{"a", 1}, {"a", 1}, {"b", 2}, {"a", 2}} {
		content := strings.Repeat(c.letter, offerFrom)
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.Unix(1, 0))); err != nil {
			t.Fatal(err)
		}
		near, far := net.Pipe()
		go func() {
			defer near.Close()
			if stream := NewStream(near, digests); (&sender{sink: stream}).send(t.Context(), path, Entry{Item: "input"}, nil) == nil {
				_ = stream.End() // the receiver misses it
			}
		}()
		var got recorder
		err := Receive(t.Context(), far, &got, Receiving{Cache: cache})
		if err != nil || len(got) != 1 || got[0].content != content || cache.fetches != c.fetches {
			t.Errorf("%s: %d fetches, %v", fmt.Sprint(c), cache.fetches, err)
		}
	}
}
