package job

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
)

// MaxAdBytes is the limit on one ad.
const MaxAdBytes = 16 << 20

// Packed is an ad as text: one "Name = expression" line for each attribute, in the new syntax.
// Ads travel, rest on disk and wait in the queue in this one form, so most are never parsed,
// and a queued job costs little more than the bytes in which it differs from its cluster.
type Packed string

const separator = " = "

// Pack returns the attributes as text.
func Pack(attributes iter.Seq2[string, *classad.Expr]) Packed {
	var changes Changes
	for name, expr := range attributes {
		changes.Expr(name, expr)
	}
	return changes.Packed()
}

// All yields each name with the text of its expression.
func (p Packed) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(p); rest != ""; {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			name, text := cutLine(line)
			if !yield(name, text) {
				return
			}
		}
	}
}

func cutLine(line string) (name, text string) {
	if at := strings.IndexByte(line, ' '); at >= 0 && strings.HasPrefix(line[at:], separator) {
		return line[:at], line[at+len(separator):]
	}
	name, text, _ = strings.Cut(line, separator)
	return name, text
}

// Text returns the text of an attribute's expression.
func (p Packed) Text(name string) (text string, ok bool) {
	for rest := string(p); len(rest) > len(name); {
		end := strings.IndexByte(rest, '\n')
		if end < 0 {
			break
		}
		if end > len(name) && rest[len(name)] == ' ' && sameName(rest[:len(name)], name) {
			return strings.CutPrefix(rest[len(name):end], separator)
		}
		rest = rest[end+1:]
	}
	return "", false
}

func sameName(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// Lookup parses one attribute. It makes Packed a [classad.Scope].
func (p Packed) Lookup(name classad.Name) *classad.Expr {
	text, ok := p.Text(name.String())
	if !ok {
		return nil
	}
	return exprOf(text, classad.Parse)
}

// smallNumbers and zero are most of what a job's bookkeeping holds.
var (
	smallNumbers = func() (exprs [10]*classad.Expr) {
		for n := range exprs {
			exprs[n] = classad.Literal(classad.Int(int64(n)))
		}
		return exprs
	}()
	zero = classad.Literal(classad.Real(0))
)

// exprOf needs the parser only for text that is not plain. Text that does not parse reads as an error.
func exprOf(text string, parse func(string) (*classad.Expr, error)) *classad.Expr {
	switch {
	case text == "0.0":
		return zero
	case !IsPlain(text):
		if expr, err := parse(text); err == nil {
			return expr
		}
		return classad.Literal(classad.Error())
	case text[0] == '"':
		return classad.Literal(classad.String(text[1 : len(text)-1]))
	case len(text) == 1:
		return smallNumbers[text[0]-'0']
	}
	number, _ := strconv.ParseInt(text, 10, 64) // it is short, and all digits
	return classad.Literal(classad.Int(number))
}

func checkExpr(text string) (err error) {
	if !IsPlain(text) {
		_, err = parseShared(text)
	}
	return err
}

// Filter returns the attributes for which keep is true.
func (p Packed) Filter(keep func(name string) bool) Packed {
	var kept strings.Builder
	from, at := 0, 0 // p[from:at] is kept, and not copied yet
	for line := range strings.Lines(string(p)) {
		if name, _, _ := strings.Cut(line, " "); !keep(name) {
			kept.WriteString(string(p[from:at]))
			from = at + len(line)
		}
		at += len(line)
	}
	if from == 0 {
		return p
	}
	kept.WriteString(string(p[from:]))
	return Packed(kept.String())
}

// SameNames reports whether two ads have the same attributes, spelled and ordered alike.
func (p Packed) SameNames(other Packed) bool {
	rest := string(other)
	for line := range strings.Lines(string(p)) {
		head := line[:strings.IndexByte(line, ' ')+1]
		if head == "" || !strings.HasPrefix(rest, head) {
			return false
		}
		rest = rest[strings.IndexByte(rest, '\n')+1:]
	}
	return rest == ""
}

// Check reports what is wrong with text that came from outside.
func (p Packed) Check() error {
	if len(p) > MaxAdBytes {
		return fmt.Errorf("an ad of %d bytes is past the limit of %d MiB", len(p), MaxAdBytes>>20)
	}
	if p != "" && p[len(p)-1] != '\n' {
		return errors.New("an ad ends in the middle of a line")
	}
	names := make([]string, 0, 8)
	for name, text := range p.All() {
		if !IsName(name) {
			return fmt.Errorf("%.60q is not an attribute name", name)
		}
		names = append(names, name)
		if err := checkExpr(text); err != nil {
			return fmt.Errorf("attribute %s: %w", name, err)
		}
	}
	slices.SortFunc(names, compareNames)
	for i := 1; i < len(names); i++ {
		if sameName(names[i], names[i-1]) {
			return fmt.Errorf("attribute %s is set twice", strings.ToLower(names[i]))
		}
	}
	return nil
}

// compareNames puts the spellings of a name next to each other.
func compareNames(a, b string) int {
	for i := 0; len(a) == len(b) && i < len(a); i++ {
		if difference := int(a[i]|0x20) - int(b[i]|0x20); difference != 0 {
			return difference
		}
	}
	return len(a) - len(b)
}

// IsName reports whether a packed ad can have an attribute of this name.
func IsName(name string) bool {
	for i, c := range []byte(name) {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_'
		if !letter && (i == 0 || c != '.' && (c < '0' || c > '9')) {
			return false
		}
	}
	return name != ""
}

// IsPlain reports whether an expression is a short whole number, or a string with no escapes.
// Most are, and those need no parsing to be known valid and constant.
func IsPlain(text string) bool {
	if last := len(text) - 1; last > 0 && text[0] == '"' && text[last] == '"' {
		inside := text[1:last]
		return strings.IndexByte(inside, '"') < 0 && strings.IndexByte(inside, '\\') < 0 && strings.IndexByte(inside, 0) < 0
	}
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return false
		}
	}
	return 0 < len(text) && len(text) < 16 && (text[0] != '0' || len(text) == 1)
}

// Unpack parses the attributes into an ad that inherits from parent, which may be nil.
func (p Packed) Unpack(parent *classad.Ad) (*classad.Ad, error) {
	ad := parent.Child()
	for name, text := range p.All() {
		expr, err := parseShared(text)
		if err != nil {
			return nil, fmt.Errorf("attribute %s: %w", name, err)
		}
		ad.Set(name, expr)
	}
	return ad, nil
}

// recent holds expressions by their text. Clusters and machines repeat each other almost word
// for word, so sharing their trees saves most of the parsing and most of the memory.
var recent struct {
	sync.Mutex
	trees map[string]*classad.Expr
}

const (
	maxRecent     = 2048
	maxRecentText = 2048
)

func parseShared(text string) (*classad.Expr, error) {
	if len(text) > maxRecentText {
		return classad.Parse(text)
	}
	recent.Lock()
	defer recent.Unlock()
	if expr, ok := recent.trees[text]; ok {
		return expr, nil
	}
	text = strings.Clone(text) // or the tree would keep the whole ad alive
	expr, err := classad.Parse(text)
	if err != nil {
		return nil, err
	}
	if recent.trees == nil {
		recent.trees = make(map[string]*classad.Expr)
	} else if len(recent.trees) == maxRecent {
		clear(recent.trees)
	}
	recent.trees[text] = expr
	return expr, nil
}
