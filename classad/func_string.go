package classad

import (
	"cmp"
	"strings"
)

// textOf converts a value as string() does.
func (ev *evaluator) textOf(v Value) string {
	var text []byte
	switch v.Kind() {
	case StringKind:
		return v.text()
	case AbsTimeKind, RelTimeKind:
		text = appendTime(nil, v)
	default:
		text = newStyle.appendValue(nil, v)
	}
	ev.spend(len(text) / bytesPerSlowStep)
	return string(text)
}

// fits pays for adding n bytes to a string, and ends the evaluation if that grows too long.
func (ev *evaluator) fits(b *strings.Builder, n int) bool {
	if b.Len()+n > maxBytes {
		ev.abort()
	}
	return ev.spend(n / bytesPerStep)
}

// write adds to a string that is being built, unless a limit is passed.
func (ev *evaluator) write(b *strings.Builder, s string) {
	if ev.fits(b, len(s)) {
		b.WriteString(s)
	}
}

func strcat(ev *evaluator, args []Value) Value {
	var b strings.Builder
	for _, v := range args {
		if v.IsUndefined() || v.isError() {
			return v
		}
		if ev.write(&b, ev.textOf(v)); ev.steps < 0 {
			return Error()
		}
	}
	return String(b.String())
}

func join(ev *evaluator, args []Value) Value {
	if len(args) == 0 {
		return String("")
	}
	if len(args) == 1 && args[0].IsUndefined() {
		return Undefined()
	}
	separator, items := "", list{values: args[1:]}
	if last := args[len(args)-1]; len(args) <= 2 && last.Kind() == ListKind {
		items, args = *last.list(), args[:len(args)-1]
	}
	switch {
	case len(args) == 0 || args[0].IsUndefined():
	case args[0].isError():
		return Error()
	default:
		separator = ev.textOf(args[0])
	}
	var b strings.Builder
	joined := 0
	for i := range items.len() {
		switch v := ev.item(&items, i); {
		case v.isError():
			return v
		case !v.IsUndefined():
			if joined++; joined > 1 {
				ev.write(&b, separator)
			}
			ev.write(&b, ev.textOf(v))
		}
	}
	if joined == 0 && items.len() > 0 {
		return Undefined()
	}
	return String(b.String())
}

func substr(_ *evaluator, args []Value) Value {
	if anyIs(args, UndefinedKind) {
		return Undefined()
	}
	s, ok := args[0].AsString()
	if !ok || !allAre(args[1:], IntKind) {
		return Error()
	}
	s = s[clampOffset(args[1].number, len(s)):]
	if len(args) == 3 {
		s = s[:clampOffset(args[2].number, len(s))]
	}
	return String(s)
}

// clampOffset counts a negative offset from the end.
func clampOffset(offset int64, length int) int64 {
	if offset < 0 {
		return max(0, offset+int64(length))
	}
	return min(offset, int64(length))
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

func (ev *evaluator) recase(v Value, convert func(byte) byte) Value {
	b := []byte(ev.textOf(v))
	for i, c := range b {
		b[i] = convert(c)
	}
	return String(string(b))
}

// ordered compares two values as strings.
func (ev *evaluator) ordered(a, b Value, compare func(a, b string) int) Value {
	switch {
	case a.IsUndefined() || b.IsUndefined():
		return Undefined()
	case a.isError() || b.isError():
		return Error()
	}
	return Int(int64(compare(ev.textOf(a), ev.textOf(b))))
}

func strcmp(ev *evaluator, a []Value) Value     { return ev.ordered(a[0], a[1], strings.Compare) }
func versioncmp(ev *evaluator, a []Value) Value { return ev.ordered(a[0], a[1], compareVersions) }

func stricmp(ev *evaluator, args []Value) Value {
	return ev.ordered(args[0], args[1], func(a, b string) int { return cmp.Compare(compareFold(a, b), 0) })
}

func (ev *evaluator) versionIs(op operator, args []Value) Value {
	return op.binary(versioncmp(ev, args), Int(0))
}

func versionInRange(ev *evaluator, args []Value) Value {
	if anyIs(args[1:], UndefinedKind) {
		return Undefined()
	}
	above := ev.ordered(args[1], args[0], compareVersions)
	below := ev.ordered(args[0], args[2], compareVersions)
	if above.Kind() != IntKind || below.Kind() != IntKind {
		return Error()
	}
	return Bool(above.number <= 0 && below.number <= 0)
}

// compareVersions orders by bytes, except where the first difference lies in a number. A number
// with leading zeros is read as a fraction: 000, 00, 01, 010, 09, 0, 1, 9, 10.
func compareVersions(a, b string) int {
	differ := 0
	for differ < min(len(a), len(b)) && a[differ] == b[differ] {
		differ++
	}
	start := len(strings.TrimRight(a[:differ], "0123456789"))
	x, y := a[start:skip(a, start, isDigit)], b[start:skip(b, start, isDigit)]
	switch {
	case x == "" || y == "":
	case x[0] != '0' && y[0] != '0' && len(x) != len(y):
		return len(x) - len(y)
	case differ > start && strings.Trim(a[start:differ], "0") == "" && min(len(x), len(y)) == differ-start && len(x) != len(y):
		return len(y) - len(x)
	}
	return int(byteAt(a, differ)) - int(byteAt(b, differ))
}

// split merges a run of delimiters, except that a visible one that repeats encloses an empty item.
func split(ev *evaluator, args []Value) Value {
	s, delimiters := args[0].text(), bytesOf(optional(args, 1, ", \t"))
	var items []Value
	previous := -1
	for i := 0; i < len(s) && ev.spend(1); {
		switch c := s[i]; {
		case !delimiters.has(c):
			end := delimiters.index(s, i)
			items, i, previous = append(items, String(s[i:end])), end, -1
			continue
		case int(c) == previous:
			items = append(items, String(""))
		case !isSpace(c):
			previous = int(c)
		}
		i++
	}
	return listValue(&list{values: items})
}

func splitUserName(_ *evaluator, args []Value) Value {
	user, domain, _ := strings.Cut(args[0].text(), "@")
	return List(String(user), String(domain))
}

func splitSlotName(_ *evaluator, args []Value) Value {
	slot, machine, ok := strings.Cut(args[0].text(), "@")
	if !ok {
		slot, machine = "", slot
	}
	return List(String(slot), String(machine))
}
