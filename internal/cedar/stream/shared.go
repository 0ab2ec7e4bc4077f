package stream

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// An AdWriter writes many ads. What one shares with the one before is not encoded again. Attributes go in the order in which
// clients keep them, in a sorted array, where any other order has them moved at each step.
type AdWriter struct {
	*Stream
	shared      job.Packed
	common, own []attribute
	encoded     []byte // common, in order
	starts      []int  // of each in encoded, and its end
	ad          []byte
}

type attribute struct{ name, text string }

func compareAttributes(a, b attribute) int {
	lower := func(c byte) byte {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}
	for i := 0; len(a.name) == len(b.name) && i < len(a.name); i++ {
		if order := cmp.Compare(lower(a.name[i]), lower(b.name[i])); order != 0 {
			return order
		}
	}
	return len(a.name) - len(b.name)
}

func sorted(room []attribute, ad job.Packed) []attribute {
	room = room[:0]
	for name, text := range ad.All() {
		room = append(room, attribute{name, text})
	}
	slices.SortStableFunc(room, compareAttributes)
	return room
}

func (w *AdWriter) encode(to []byte, a attribute) []byte {
	const between = " = "
	text := strings.ReplaceAll(ToOld(a.text), "\x00", " ")
	if w.sealer != nil {
		to = binary.BigEndian.AppendUint64(to, uint64(len(a.name)+len(between)+len(text)+1))
	}
	return append(append(append(append(to, a.name...), between...), text...), 0)
}

// Put writes an ad and two empty strings, given what it shares and what is its own.
func (w *AdWriter) Put(shared, own job.Packed) {
	if shared != w.shared || w.starts == nil {
		w.shared, w.common, w.encoded, w.starts = shared, sorted(w.common, shared), w.encoded[:0], append(w.starts[:0], 0)
		for _, a := range w.common {
			w.encoded = w.encode(w.encoded, a)
			w.starts = append(w.starts, len(w.encoded))
		}
	}
	w.own, w.ad = sorted(w.own, own), w.ad[:0]
	next, count := 0, len(w.common)+len(w.own)
	for _, a := range w.own {
		before, _ := slices.BinarySearchFunc(w.common[next:], a, compareAttributes)
		w.ad = w.encode(append(w.ad, w.encoded[w.starts[next]:w.starts[next+before]]...), a)
		for next += before; next < len(w.common) && compareAttributes(w.common[next], a) == 0; next++ {
			count--
		}
	}
	w.ad = append(w.ad, w.encoded[w.starts[next]:]...)
	w.PutInt(int64(count))
	_, _ = w.Write(w.ad) // the error stays
	w.PutText()
	w.PutText()
}
