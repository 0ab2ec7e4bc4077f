package stream

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A wire is a connection that gives back what was written to it.
type wire struct{ bytes.Buffer }

func (*wire) SetDeadline(time.Time) error { return nil }

// pair returns a writer and its reader, encrypted or not.
func pair(sealed bool) (w *wire, from, to *Stream) {
	w = &wire{}
	if from, to = New(w), New(w); sealed {
		from.PutText("in the clear")
		_, _ = from.End(), from.Flush()
		_ = to.Done()
		from.Encrypt(make([]byte, 32))
		to.Encrypt(make([]byte, 32))
	}
	return w, from, to
}

func TestTheBytesOfAMessage(t *testing.T) {
	w, from, _ := pair(false)
	from.PutInt(-2)
	from.PutAd("A = \"x\\\\y\"\n")
	_, _ = from.End(), from.Flush()
	want := "01" + "0000001c" + "fffffffffffffffe" + "0000000000000001" + hex.EncodeToString([]byte(`A = "x\y"`)) + "00" + "0000"
	if got := hex.EncodeToString(w.Bytes()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestValuesComeBackAsTheyWereSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, from, to := pair(rapid.Bool().Draw(t, "sealed"))
		text := strings.Repeat(rapid.StringMatching(`[^\x00]{0,9}`).Draw(t, "text"), rapid.SampledFrom([]int{1, 9000, 70000}).Draw(t, "times"))
		number, data := rapid.Int64().Draw(t, "number"), rapid.SliceOfN(rapid.Byte(), 1, 99).Draw(t, "data")
		var ad job.Changes
		ad.Text("Path", rapid.StringMatching(`[a-z\\"'\n ]{0,9}x`).Draw(t, "path"))
		for range 2 {
			from.PutText(text)
			from.PutInt(number)
			from.PutBytes(data)
			from.PutAd(ad.Packed())
			from.PutText("what a newer client adds")
			_ = from.End()
		}
		_ = from.Flush()
		for range 2 {
			if to.Text() != text || to.Int() != number || !bytes.Equal(to.Bytes(99), data) {
				t.Fatalf("a value changed (%v)", to.Err())
			}
			if got := to.Ad(); got != ad.Packed() || to.Done() != nil {
				t.Fatalf("the ad %q came as %q (%v)", ad.Packed(), got, to.Err())
			}
		}
	})
}

func TestAnyChangeToASealedFrameIsNoticed(t *testing.T) {
	for at := range headerBytes + nonceBytes + 8 + 16 {
		w, from, to := pair(true)
		from.PutInt(7)
		_, _ = from.End(), from.Flush()
		if w.Bytes()[at] ^= 1; to.Int() != 0 || to.Err() == nil {
			t.Errorf("a change to byte %d passed", at)
		}
	}
}

func TestTheClearPartIsVouchedFor(t *testing.T) {
	w, from, to := pair(false)
	from.PutText("FS")
	_, _ = from.End(), from.Flush()
	w.Bytes()[headerBytes] = 'X'
	_ = to.Done()
	from.Encrypt(make([]byte, 32))
	to.Encrypt(make([]byte, 32))
	from.PutInt(7)
	_, _ = from.End(), from.Flush()
	if to.Int(); !errors.Is(to.Err(), ErrMalformed) {
		t.Errorf("the error is %v", to.Err())
	}
}

func TestLimits(t *testing.T) {
	for want, send := range map[string]func(w *wire, from, to *Stream){
		"a frame begins with":      func(w *wire, _, _ *Stream) { w.WriteString("GET / HTTP/1.1\r\n") },
		"more than it may":         func(_ *wire, from, to *Stream) { to.Allowance = 20; from.PutAd("Long = 123456789\n") },
		"the number of attributes": func(_ *wire, from, _ *Stream) { from.PutInt(1 << 40) },
		"ends too soon":            func(_ *wire, from, _ *Stream) { from.PutText("x") },
		"is not an attribute":      func(_ *wire, from, _ *Stream) { from.PutInt(1); from.PutText("a\nb = 1") },
		"past the limit of 16 MiB": func(_ *wire, from, _ *Stream) {
			from.PutAd(job.Packed(strings.Repeat("A = "+strings.Repeat("1", 1<<20)+"\n", 17)))
		},
	} {
		w, from, to := pair(false)
		send(w, from, to)
		_, _ = from.End(), from.Flush()
		if to.Ad(); !errors.Is(to.Err(), ErrMalformed) || !strings.Contains(to.Err().Error(), want) {
			t.Errorf("the error is %v, want %q", to.Err(), want)
		}
	}
}

// FuzzReader checks that whatever is read as an ad is one line for each attribute, so that no value can pass for another attribute.
func FuzzReader(f *testing.F) {
	w, from, _ := pair(false)
	from.PutAd("A = \"two\\nlines\"\n", "a = {1, 'b c'}\nB = 2\n")
	_, _ = from.End(), from.Flush()
	f.Add(w.Bytes(), false)
	f.Add(w.Bytes(), true)
	f.Fuzz(func(t *testing.T, data []byte, sealed bool) {
		w, _, to := pair(sealed)
		w.Write(data)
		for to.Err() == nil {
			seen := map[string]bool{}
			for name := range to.Ad().All() {
				if !job.IsName(name) || seen[strings.ToLower(name)] {
					t.Fatalf("the ad has the name %q", name)
				}
				seen[strings.ToLower(name)] = true
			}
			_ = to.Done()
		}
	})
}
