package tail

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestStartFindsTheLastLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"\n", "a", "\r\n", strings.Repeat("x", 5000)})).Draw(t, "pieces"), "")
		count, lines := rapid.Int64Range(0, 9).Draw(t, "count"), slices.Collect(strings.Lines(text))
		start, err := Start(strings.NewReader(text), int64(len(text)), &wire.TailedFile{LastLines: &count})
		if want := strings.Join(lines[max(len(lines)-int(count), 0):], ""); err != nil || text[start:] != want {
			t.Fatalf("the last %d lines begin at %d (%v), and should at %d", count, start, err, len(text)-len(want))
		}
	})
}

// A peer gives its frames, and calls a function for each that it is sent.
type peer struct {
	frames chan *wire.Frame
	hear   func(*wire.Frame)
}

func peerWith(frames ...*wire.Frame) peer {
	p := peer{make(chan *wire.Frame, len(frames)), func(*wire.Frame) {}}
	for _, frame := range frames {
		p.frames <- frame
	}
	close(p.frames)
	return p
}

func (p peer) Send(frame *wire.Frame) error { p.hear(frame); return nil }

func (p peer) Recv() (*wire.Frame, error) {
	if frame, ok := <-p.frames; ok {
		return frame, nil
	}
	return nil, io.ErrUnexpectedEOF
}

func TestFollowingNoticesWhatIsRewritten(t *testing.T) {
	for then, want := range map[string]string{"first and more": "first and more", "new": "new", "FIRST": "was rewritten"} {
		path, got := filepath.Join(t.TempDir(), "out"), []byte{}
		write := func(text string) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Error(err)
			}
		}
		write("first")
		p := peer{frames: make(chan *wire.Frame, 1)}
		p.hear = func(frame *wire.Frame) {
			if got = append(got[:frame.Offset], frame.Data...); string(frame.Data) == "first" {
				write(then)
				p.frames <- &wire.Frame{Eof: true}
			}
		}
		if err := Send(t.Context(), &wire.Tail{Follow: true, Verify: true, Files: []*wire.TailedFile{{Name: path}}}, p); err != nil {
			got = []byte(err.Error())
		}
		if !bytes.Contains(got, []byte(want)) || want == then && string(got) != want {
			t.Errorf("after %q: got %q, want %q", then, got, want)
		}
	}
}

func TestAMirrorTakesAStreamTwiceAndNoHoles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	piece := func(offset int64, text string) *wire.Frame { return &wire.Frame{Offset: offset, Data: []byte(text)} }
	for _, c := range []struct {
		frames        []*wire.Frame
		content, fail string
	}{
		{[]*wire.Frame{piece(0, "an earlier run")}, "an earlier run", "unexpected EOF"},
		{[]*wire.Frame{{Channel: Restart}, piece(0, "ab"), piece(2, "c")}, "abc", "unexpected EOF"},
		{[]*wire.Frame{piece(0, "a"), {Eof: true}}, "abc", "changed by someone else"},
		{[]*wire.Frame{piece(1<<40, "far")}, "abc", "out of place"},
		{[]*wire.Frame{piece(0, "abcd"), {Eof: true}}, "abcd", ""},
	} {
		failure := wire.OutroOf(Mirror(t.Context(), path, peerWith(c.frames...))).Error
		if content, _ := os.ReadFile(path); string(content) != c.content || !strings.Contains(failure, c.fail) || c.fail == "" && failure != "" {
			t.Errorf("got %q and %q, want %q and %q", content, failure, c.content, c.fail)
		}
	}
}
