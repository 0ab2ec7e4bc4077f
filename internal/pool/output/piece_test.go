package output

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestOutputIsTheSameWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		start := from
		for start < len(text) && !utf8.RuneStart(text[start]) {
			start++
		}
		var d Decoder
		var got strings.Builder
		for at := from; at < len(text); {
			end := rapid.IntRange(max(at+1, start), len(text)).Draw(t, "end")
			p := d.Decode(int64(at), []byte(text[at:end]))
			if at == from && p.Skipped != int64(start) || !utf8.ValidString(p.Text) {
				t.Fatalf("at %d, the piece is %+v", at, p)
			}
			got.WriteString(p.Text)
			at = end
		}
		if got.String() != text[start:] {
			t.Fatalf("got %q", got.String())
		}
	})
}
