package classad

import "iter"

type byteSet [4]uint64

func bytesOf(s string) (set byteSet) {
	for i := range len(s) {
		set[s[i]/64] |= 1 << (s[i] % 64)
	}
	return set
}

func (set *byteSet) has(c byte) bool { return set[c/64]&(1<<(c%64)) != 0 }

// index returns the first offset from i of a byte in the set, or else the length of s.
func (set *byteSet) index(s string, i int) int {
	for i < len(s) && !set.has(s[i]) {
		i++
	}
	return i
}

// items yields the items of a string list, trimmed, and none that is empty.
// The delimiters are args[i], if it is there.
func (ev *evaluator) items(text Value, args []Value, i int) iter.Seq[string] {
	return func(yield func(string) bool) { ev.eachItem(text, optional(args, i, ", "), yield) }
}

func (ev *evaluator) eachItem(text Value, delimiters string, yield func(string) bool) {
	s, _ := text.AsString()
	set := bytesOf(delimiters)
	for start, end := 0, 0; start < len(s) && ev.spend(1); start = end + 1 {
		end = set.index(s, start)
		if item := trimSpace(s[start:end]); item != "" && !yield(item) {
			return
		}
	}
}

func trimSpace(s string) string {
	s = s[skip(s, 0, isSpace):]
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func stringListSize(ev *evaluator, args []Value) Value {
	var n int64
	for range ev.items(args[0], args, 1) {
		n++
	}
	return Int(n)
}

func (ev *evaluator) tallyText(args []Value, figure func(tally) Value) Value {
	var t tally
	for item := range ev.items(args[0], args, 1) {
		v := leadingNumber(item)
		if skip(item, 1, isDigit) < len(item) {
			v = toReal(v)
		}
		if !t.add(v) {
			return Error()
		}
	}
	return figure(t)
}

func stringListSum(ev *evaluator, args []Value) Value {
	return ev.tallyText(args, func(t tally) Value {
		if t.count == 0 {
			return Real(0)
		}
		return t.total
	})
}

func stringListAvg(ev *evaluator, args []Value) Value {
	return toReal(ev.tallyText(args, tally.average))
}

type casing bool

const (
	matchCase  casing = false
	ignoreCase casing = true
)

func (c casing) key(s string) string {
	if c == ignoreCase {
		return string(appendLower(nil, s))
	}
	return s
}

func (ev *evaluator) listed(args []Value, c casing) Value {
	if allAre(args[:2], UndefinedKind) {
		return Undefined()
	}
	wanted := optional(args, 0, "")
	for item := range ev.items(args[1], args, 2) {
		if item == wanted || c == ignoreCase && equalFold(item, wanted) {
			return Bool(true)
		}
	}
	return Bool(false)
}

// overlap counts the items of the first list that are in the second, and those that are not.
func (ev *evaluator) overlap(args []Value, c casing) (shared, missing int) {
	set := map[string]bool{}
	for item := range ev.items(args[1], args, 2) {
		set[c.key(item)] = true
	}
	for item := range ev.items(args[0], args, 2) {
		if set[c.key(item)] {
			shared++
		} else {
			missing++
		}
	}
	return shared, missing
}

func (ev *evaluator) subset(args []Value, c casing) Value {
	if allAre(args[:2], UndefinedKind) {
		return Undefined()
	}
	_, missing := ev.overlap(args, c)
	return Bool(missing == 0)
}

func stringListsIntersect(ev *evaluator, args []Value) Value {
	if !allAre(args, StringKind) {
		return Error()
	}
	shared, _ := ev.overlap(args, matchCase)
	return Bool(shared > 0)
}
