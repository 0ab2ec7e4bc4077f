package stream

import (
	"encoding/binary"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// An AdWriter writes ads as [Stream.PutAd] does. What an ad shares with the one before is not encoded again.
type AdWriter struct {
	*Stream
	shared  job.Packed
	encoded []byte
	count   int
}

// Put writes an ad, given as what it shares and what is its own.
func (w *AdWriter) Put(shared, own job.Packed) {
	if shared != w.shared {
		w.shared, w.encoded, w.count = shared, w.encoded[:0], 0
		for name, text := range shared.All() {
			line := name + " = " + strings.ReplaceAll(ToOld(text), "\x00", " ") + "\x00"
			if w.sealer != nil {
				w.encoded = binary.BigEndian.AppendUint64(w.encoded, uint64(len(line)))
			}
			w.encoded, w.count = append(w.encoded, line...), w.count+1
		}
	}
	w.PutInt(int64(w.count + strings.Count(string(own), "\n")))
	_, _ = w.Write(w.encoded) // the error stays
	for name, text := range own.All() {
		w.PutText(name, " = ", ToOld(text))
	}
	w.PutText()
	w.PutText()
}
