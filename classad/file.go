package classad

import (
	"io"
	"slices"
	"strings"
)

// A Format is a way of writing a sequence of ads.
type Format uint8

// The formats of a file of ads.
const (
	Auto      Format = iota // for reading: whichever the text turns out to be. Written, it is Old.
	Old                     // condor_q -long: an attribute a line, and a blank line after each ad
	New                     // condor_q -long:new
	JSON                    // condor_q -json
	JSONLines               // condor_history -jsonl: an ad a line
	XML                     // condor_q -xml
)

// A Writer writes ads as condor_q does, with the attributes of each in alphabetical order.
// Each ad takes one call of the underlying writer.
type Writer struct {
	out     io.Writer
	format  Format
	started bool
	closed  bool
	// These are kept from one ad to the next.
	buffer     []byte
	attributes []attribute
}

// NewWriter returns a Writer, which must be closed to end a sequence in the New, JSON or XML format.
func NewWriter(out io.Writer, format Format) *Writer { return &Writer{out: out, format: format} }

// framing returns what comes before the first ad, between two, and after the last.
func (f Format) framing() (head, separator, tail string) {
	switch f {
	case New:
		return "{\n", ",\n", "}\n"
	case JSON:
		return "[\n", ",\n", "]\n"
	case XML:
		return "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n", "", "</classads>\n"
	default:
		return "", "", ""
	}
}

// Write writes an ad, with the attributes that it inherits.
func (w *Writer) Write(ad *Ad) error {
	lead, separator, _ := w.format.framing()
	if w.started {
		lead = separator
	}
	w.started = true
	w.attributes = slices.AppendSeq(w.attributes[:0], ad.all())
	slices.SortFunc(w.attributes, func(a, b attribute) int { return strings.Compare(a.name.String(), b.name.String()) })
	w.buffer = append(w.format.appendAd(append(w.buffer[:0], lead...), w.attributes), '\n')
	_, err := w.out.Write(w.buffer)
	return err
}

func (f Format) appendAd(b []byte, attributes []attribute) []byte {
	switch f {
	case New:
		return newStyle.appendAd(b, attributes)
	case JSON, JSONLines:
		return jsonLayout{oneLine: f == JSONLines}.appendAd(b, attributes)
	case XML:
		return appendXMLAd(b, attributes, 0)
	default:
		for _, a := range attributes {
			b = append(oldStyle.appendExpr(append(oldStyle.appendName(b, a.spelling), " = "...), a.expr), '\n')
		}
		return b
	}
}

// Close ends the sequence, and leaves the underlying writer open. With no ads, only XML writes anything.
func (w *Writer) Close() error {
	if w.closed || !w.started && w.format != XML {
		return nil
	}
	w.closed = true
	head, _, tail := w.format.framing()
	if !w.started {
		tail = head + tail
	}
	_, err := io.WriteString(w.out, tail)
	return err
}
