package job

import (
	"bytes"
	"math"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// An Index finds the lines of a packed ad without a search. It is for one that is read often, as a running job's is.
type Index struct {
	starts [64]uint16 // of the lines, and then the end
	tags   [63]byte   // of their names
	lines  uint8
}

func tag(name string) byte {
	return 31*(name[0]|0x20) + 13*(name[len(name)/2]|0x20) + 7*(name[len(name)-1]|0x20) + 59*byte(len(name))
}

// Index returns nil for an ad that is too long to have one.
func (p Packed) Index() *Index {
	if len(p) > math.MaxUint16 {
		return nil
	}
	x := new(Index)
	for line := range strings.Lines(string(p)) {
		space := strings.IndexByte(line, ' ')
		if space <= 0 || int(x.lines) == len(x.tags) || line[len(line)-1] != '\n' {
			return nil
		}
		x.tags[x.lines], x.starts[x.lines+1] = tag(line[:space]), x.starts[x.lines]+uint16(len(line))
		x.lines++
	}
	return x
}

// Lookup is [Packed.Lookup] in the ad that the index was made of. The index may be nil.
func (x *Index) Lookup(p Packed, name classad.Name) *classad.Expr {
	spelled := name.String()
	if x == nil || spelled == "" {
		return p.Lookup(name)
	}
	for at, wanted := 0, tag(spelled); ; at++ {
		skipped := bytes.IndexByte(x.tags[at:x.lines], wanted)
		if skipped < 0 {
			return nil
		}
		at += skipped
		if expr := p[x.starts[at]:x.starts[at+1]].Lookup(name); expr != nil {
			return expr
		}
	}
}
