package classad

import "unique"

// A Name is an attribute name, folded to lower case and interned, so that comparing two
// costs one instruction. Make the names that a hot path needs once, with [NameOf].
type Name struct{ folded unique.Handle[string] }

// NameOf returns the name of an attribute, however its ASCII letters are cased.
func NameOf(spelling string) Name {
	var buffer [64]byte
	return Name{unique.Make(string(appendLower(buffer[:0], spelling)))}
}

// String returns the name in lower case.
func (n Name) String() string {
	if n == (Name{}) {
		return ""
	}
	return n.folded.Value()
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
		if x, y := lower(a[i]), lower(b[i]); x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

func equalFold(a, b string) bool { return len(a) == len(b) && compareFold(a, b) == 0 }
