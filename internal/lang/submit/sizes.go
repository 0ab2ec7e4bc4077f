package submit

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
)

// parseSize reads a number with an optional K, M, G or T, and rounds it up to whole units.
func parseSize(text string, unit float64) (size int64, ok bool) {
	suffix := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(suffix)], 64)
	if err != nil {
		return 0, false
	}
	if suffix = strings.ToUpper(trim(suffix)); suffix != "" {
		power := strings.IndexByte("KMGT", suffix[0]) + 1
		if power == 0 || suffix[1:] != "" && suffix[1:] != "B" {
			return 0, false
		}
		number = math.Ldexp(number, 10*power) / unit
	}
	return int64(math.Ceil(number)), number < math.MaxInt64
}

// size returns a setting that must be a size, in the given unit.
func (b *builder) size(s setting, unit float64) (size int64, ok bool) {
	if size, ok = parseSize(s.text, unit); s.given() && (!ok || size == 0) {
		b.fail(s, quote(s.text)+" is not a size above zero", sizeRemedy)
		return 0, false
	}
	return size, ok
}

const sizeRemedy = "write a number, with KB, MB, GB or TB after it if you like (they are powers of 1024)"

// amount returns a setting that is a size or an expression.
func (b *builder) amount(s setting, unit float64) *classad.Expr {
	if size, ok := parseSize(s.text, unit); ok {
		return number(size)
	}
	if _, err := classad.ParseOld(s.text); err != nil && s.given() && s.text[0] >= '0' && s.text[0] <= '9' {
		b.fail(s, quote(s.text)+" is neither a size nor an expression", sizeRemedy)
		return nil
	}
	return b.expression(s)
}

// Mebibytes is a GNU-style flag's amount of memory, which is written as request_memory is.
type Mebibytes int64

// Set reads the flag's value.
func (m *Mebibytes) Set(text string) error {
	size, ok := parseSize(text, mebibyte)
	if !ok {
		return errors.New("it takes a size such as 8G, or a number of MiB")
	}
	*m = Mebibytes(size)
	return nil
}

func (m *Mebibytes) String() string { return strconv.FormatInt(int64(*m), 10) }

// Type names the value in the help.
func (*Mebibytes) Type() string { return "SIZE" }
