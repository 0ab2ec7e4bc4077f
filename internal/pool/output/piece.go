package output

import "unicode/utf8"

// A Piece is some output, or a note on it, as JSON has it.
type Piece struct {
	Text    string `json:"text"`
	Skipped int64  `json:"skipped_bytes,omitzero"`
	Note    string `json:"note,omitempty"`
}

// A Decoder makes text of output that comes cut at any byte.
type Decoder struct {
	begun bool
	rest  []byte // the start of a character
}

// Decode takes the bytes that come next, which begin at an offset in the stream.
func (d *Decoder) Decode(offset int64, data []byte) (p Piece) {
	if !d.begun {
		for cut := 1; offset > 0 && cut < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); cut++ {
			offset, data = offset+1, data[1:]
		}
		d.begun, p.Skipped = true, offset
	}
	d.rest = append(d.rest, data...)
	end := len(d.rest)
	for at := max(end-utf8.UTFMax+1, 0); at < end; at++ {
		if utf8.RuneStart(d.rest[at]) && !utf8.FullRune(d.rest[at:]) {
			end = at
		}
	}
	p.Text, d.rest = string(d.rest[:end]), append(d.rest[:0:0], d.rest[end:]...)
	return p
}

// Rest returns what is left when no more can come.
func (d *Decoder) Rest() string { return string(d.rest) }
