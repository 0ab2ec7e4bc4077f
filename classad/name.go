package classad

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
	"unique"
)

// A Name is an attribute name, folded to lower case and interned, so that comparing two
// costs one instruction. Make the names that a hot path needs once, with [NameOf].
type Name struct{ folded unique.Handle[folded] }

type folded struct {
	text string
	hash uint32 // for an ad's index
}

// NameOf returns the name of an attribute, however its ASCII letters are cased.
func NameOf(spelling string) Name {
	first := maphash.String(spellingSeed, spelling)
	for at := range uint64(3) {
		place := &spellings[(first+at)%uint64(len(spellings))]
		known := place.Load()
		if known == nil && len(spelling) <= longestSpelling {
			known = &spelled{strings.Clone(spelling), intern(spelling)}
			place.CompareAndSwap(nil, known)
		}
		if known != nil && known.spelling == spelling {
			return known.name
		}
	}
	return intern(spelling)
}

func intern(spelling string) Name {
	var buffer [longestSpelling]byte
	text := string(appendLower(buffer[:0], spelling))
	return Name{unique.Make(folded{text, uint32(maphash.String(spellingSeed, text))})}
}

// spellings keeps the first names that a program meets, which are its common ones, to spare folding and interning them.
// Nothing is ever replaced, so a flood of other names can only fill it.
var (
	spellings    [4096]atomic.Pointer[spelled]
	spellingSeed = maphash.MakeSeed()
)

const longestSpelling = 64

type spelled struct {
	spelling string
	name     Name
}

// String returns the name in lower case.
func (n Name) String() string {
	if n == (Name{}) {
		return ""
	}
	return n.folded.Value().text
}

func (n Name) hash() uint32 {
	if n == (Name{}) {
		return 0
	}
	return n.folded.Value().hash
}

// The language folds case in ASCII alone: strings hold bytes, in no particular encoding.

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func appendLower(dst []byte, s string) []byte {
	for i := range len(s) {
		dst = append(dst, lower(s[i]))
	}
	return dst
}

func compareFold(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			continue
		}
		if x, y := lower(a[i]), lower(b[i]); x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

func equalFold(a, b string) bool { return len(a) == len(b) && (a == b || compareFold(a, b) == 0) }
