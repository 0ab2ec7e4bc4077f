package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

type conn struct {
	io.Reader
	io.Writer
}

func (conn) SetDeadline(time.Time) error { return nil }

// client returns what a client sends: nil ends a message.
func client(values ...any) []byte {
	var sent bytes.Buffer
	s := stream.New(conn{Writer: &sent})
	for _, value := range values {
		switch value := value.(type) {
		case int:
			s.PutInt(int64(value))
		case string:
			s.PutText(value)
		case []byte:
			_, _ = s.Write(value)
		default:
			_ = s.End()
		}
	}
	_ = s.Flush()
	return sent.Bytes()
}

func ad(lines ...any) []any { return slices.Concat([]any{len(lines)}, lines, []any{"", "", nil}) }

// dialogue begins with a directory, and has more entries before the client's verdict.
func dialogue(verdict []any, entries ...any) []byte {
	return client(slices.Concat([]any{0}, ad("SandboxSize = 5"), []any{kindDirectory, nil, "d", nil, 300, nil}, ad("Result = 0"), ad("Result = 2"),
		[]any{0o755, nil}, entries, []any{kindEnd, nil}, verdict)...)
}

// A list is a sink that describes its entries, and refuses one named "bad".
type list []string

func (l *list) Put(_ context.Context, entry transfer.Entry, content io.Reader) (err error) {
	var data []byte
	if entry.Below == "bad" {
		return errors.New("it is bad")
	} else if content != nil {
		data, err = io.ReadAll(content)
	}
	if err == nil && (int64(len(data)) != entry.Size || entry.Mode&^(fs.ModeDir|fs.ModePerm) != 0) {
		panic(fmt.Sprint(len(data), " bytes for ", entry))
	}
	*l = append(*l, fmt.Sprintf("%s %v %s", entry.Below, entry.Mode, data))
	return err
}

func receive(ctx context.Context, sent []byte) (got list, _ error) {
	err := Receiver{Sink: &got, Ceiling: Unlimited}.Receive(ctx, stream.New(conn{bytes.NewReader(sent), io.Discard}))
	return got, err
}

func file(name string, mode, size int, pieces ...any) []any {
	return append([]any{kindFile, nil, name, nil, mode, nil, size, pieceBytes, nil}, pieces...)
}

type example struct {
	sent       []byte
	want, fail string
}

func cases() (all []example) {
	fine, two := ad("Result = 0"), []any{[]byte("ab"), nil, []byte("c"), nil}
	add := func(sent []byte, want, fail string) { all = append(all, example{sent, want, fail}) }
	add(dialogue(fine, slices.Concat(file("d/a", 0o104750, 3, two...), file("e", 0, 0, emptyMark, nil))...), "d drwxr-xr-x |d/a -rwxr-x--- abc|e -rw------- ", "")
	add(dialogue(fine, slices.Concat(file("bad", 0o644, 3, two...), file("next", 0o644, 3, two...))...), "d drwxr-xr-x ", "it is bad")
	add(dialogue(ad("Result = -1", `HoldReason = "|Error: no gone"`), file("gone", missingMode, 0, emptyMark, nil)...), "d drwxr-xr-x ", "no gone")
	add(dialogue(fine, file("gone", missingMode, 0, emptyMark, nil)...), "d drwxr-xr-x ", "cannot find a file")
	add(dialogue(fine, file("long", 0o644, 1, two...)...), "", "longer than was said")
	add(dialogue(fine, file("hollow", 0o644, 1, nil)...), "", "a piece of a file is empty")
	add(dialogue(fine, file("negative", 0o644, -1)...), "", "a file's size is -1")
	add(dialogue(fine, file("e", 0o644, 0, 1, nil)...), "", "lacks its mark")
	add(dialogue(fine, file(strings.Repeat("n", maxName+1), 0o644, 3, two...)...), "", "past the limit")
	add(dialogue(fine, kindProxy, nil, "proxy", nil), "", "X.509")
	add(dialogue(ad("Other = 1")), "", "no Result")
	return all
}

func TestReceive(t *testing.T) {
	for _, c := range cases() {
		got, err := receive(t.Context(), c.sent)
		if (err == nil) != (c.fail == "") || err != nil && !strings.Contains(err.Error(), c.fail) || c.want != "" && strings.Join(got, "|") != c.want {
			t.Errorf("got %q and %v, want %q and %q", got, err, c.want, c.fail)
		}
	}
}

func TestATransferThatBreaksOffNeverPassesForWhole(t *testing.T) {
	whole := cases()[0].sent
	for cut := range whole {
		if _, err := receive(t.Context(), whole[:cut]); err == nil {
			t.Fatalf("%d of %d bytes passed", cut, len(whole))
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, c := range cases() {
		f.Add(c.sent)
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		if got, err := receive(t.Context(), sent); err == nil && len(got) > len(sent) {
			t.Errorf("%d bytes made %d entries", len(sent), len(got))
		}
	})
}
