package classad

import (
	"iter"
	"math"
	"slices"
	"unsafe"
)

// A Kind is the type of a [Value].
type Kind uint8

// The kinds of value.
const (
	UndefinedKind Kind = iota
	ErrorKind
	BoolKind
	IntKind
	RealKind
	StringKind
	ListKind
	AdKind
	AbsTimeKind // an instant, with an offset from UTC
	RelTimeKind // a span of time
)

// String returns the name of the kind, as a message would use it.
func (k Kind) String() string {
	return [...]string{"undefined", "error", "boolean", "integer", "real", "string", "list", "ad",
		"absolute time", "relative time"}[k]
}

// A Value is the result of an evaluation. It is immutable, and its zero value is undefined.
type Value struct {
	// Three words travel in registers, which is why a string is taken apart as log/slog does it.
	_      [0]func()      // == would compare the addresses of strings
	head   header         // one field, since the compiler keeps only small structs out of memory
	number int64          // a boolean, an integer, the bits of a real, or the length of a string
	data   unsafe.Pointer // the bytes of a string, a *list or a *record
}

type header struct {
	kind Kind
	zone int32 // of an absolute time, in seconds east of Greenwich
}

// A list holds values, or expressions that are evaluated on demand at the place where they were written.
type list struct {
	exprs  []*Expr
	at     place
	values []Value // once settled, the values of exprs
}

func (l *list) len() int { return max(len(l.exprs), len(l.values)) }

// A record is an ad, and the place where it was written.
type record struct {
	scope Scope
	outer place
	// top says that scope is not nested: it is the outermost ad at that place.
	top bool
	// seesTarget lets a bare name fall back to the other side, as it does in an outermost ad.
	seesTarget bool
}

// Undefined returns the value of an attribute that does not exist.
func Undefined() Value { return Value{} }

// Error returns the value of an operation that makes no sense, such as 1/0.
func Error() Value { return Value{head: header{kind: ErrorKind}} }

// Bool returns a boolean.
func Bool(b bool) Value {
	v := Value{head: header{kind: BoolKind}}
	if b {
		v.number = 1
	}
	return v
}

// Int returns an integer.
func Int(i int64) Value { return Value{head: header{kind: IntKind}, number: i} }

// Real returns a real.
func Real(f float64) Value {
	return Value{head: header{kind: RealKind}, number: int64(math.Float64bits(f))}
}

// String returns a string, which may hold any bytes.
func String(s string) Value {
	return Value{head: header{kind: StringKind}, number: int64(len(s)), data: unsafe.Pointer(unsafe.StringData(s))}
}

// List returns a list of the given values.
func List(values ...Value) Value { return listValue(&list{values: slices.Clone(values)}) }

// Record returns a copy of the ad as a value, to nest in a list or in another ad.
func Record(ad *Ad) Value { return recordValue(&record{scope: ad.flatten()}) }

func listValue(l *list) Value { return Value{head: header{kind: ListKind}, data: unsafe.Pointer(l)} }

func recordValue(r *record) Value { return Value{head: header{kind: AdKind}, data: unsafe.Pointer(r)} }

func absTime(seconds int64, zone int32) Value {
	return Value{head: header{kind: AbsTimeKind, zone: zone}, number: seconds}
}

func relTime(seconds float64) Value {
	return Value{head: header{kind: RelTimeKind}, number: int64(math.Float64bits(seconds))}
}

// Each of these four may be called only on a value of the right kind.

func (v Value) float() float64  { return math.Float64frombits(uint64(v.number)) }
func (v Value) text() string    { return unsafe.String((*byte)(v.data), v.number) }
func (v Value) list() *list     { return (*list)(v.data) }
func (v Value) record() *record { return (*record)(v.data) }

// Kind returns the type of the value.
func (v Value) Kind() Kind { return v.head.kind }

// IsUndefined reports whether the value is undefined.
func (v Value) IsUndefined() bool { return v.Kind() == UndefinedKind }

func (v Value) isError() bool     { return v.Kind() == ErrorKind }
func (v Value) isNumber() bool    { return BoolKind <= v.Kind() && v.Kind() <= RealKind }
func (v Value) isComposite() bool { return v.Kind() == ListKind || v.Kind() == AdKind }

// IsTrue reports whether the value is true or a number other than zero: the test that a
// constraint, a policy or Requirements must pass.
func (v Value) IsTrue() bool {
	b, _ := v.AsBool()
	return b
}

// AsBool returns a boolean, or whether a number differs from zero.
func (v Value) AsBool() (b, ok bool) {
	switch v.Kind() {
	case BoolKind, IntKind:
		return v.number != 0, true
	case RealKind:
		return v.float() != 0, true
	default:
		return false, false
	}
}

// AsInt returns a number as an integer. A boolean is 0 or 1, and a real is truncated
// towards zero and to the range of int64.
func (v Value) AsInt() (int64, bool) {
	switch v.Kind() {
	case BoolKind, IntKind:
		return v.number, true
	case RealKind:
		return truncate(v.float()), !math.IsNaN(v.float())
	default:
		return 0, false
	}
}

// truncate gives the same answer on every processor, which a conversion out of range does not.
func truncate(f float64) int64 {
	switch {
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f > math.MinInt64:
		return int64(f)
	default:
		return math.MinInt64
	}
}

// AsReal returns a number as a real. A boolean is 0 or 1.
func (v Value) AsReal() (float64, bool) {
	switch v.Kind() {
	case BoolKind, IntKind:
		return float64(v.number), true
	case RealKind:
		return v.float(), true
	default:
		return 0, false
	}
}

// AsString returns the contents of a string. It converts no other kind.
func (v Value) AsString() (string, bool) {
	if v.Kind() != StringKind {
		return "", false
	}
	return v.text(), true
}

// AsList returns the values of a list's elements, in a new slice.
func (v Value) AsList() ([]Value, bool) {
	if v.Kind() != ListKind {
		return nil, false
	}
	return slices.Clone(v.list().values), true
}

// AsAd returns a copy of a nested ad. Its attributes are not yet evaluated.
func (v Value) AsAd() (*Ad, bool) {
	if v.Kind() != AdKind {
		return nil, false
	}
	return v.record().ad().flatten(), true
}

// ad returns the record's attributes. A Scope that cannot list its own appears empty.
func (r *record) ad() *Ad {
	switch scope := r.scope.(type) {
	case *Ad:
		return scope
	case interface {
		All() iter.Seq2[string, *Expr]
	}:
		ad := NewAd()
		for name, e := range scope.All() {
			ad.Set(name, e)
		}
		return ad
	default:
		return nil
	}
}

// String returns the value as HTCondor prints it in the new syntax, where a real has 16 digits.
// For text that reads back exactly, print its [Literal].
func (v Value) String() string { return string(newStyle.appendValue(nil, v)) }

// OldString returns the value as HTCondor prints it in the old syntax. A string is quoted.
func (v Value) OldString() string { return string(oldStyle.appendValue(nil, v)) }
