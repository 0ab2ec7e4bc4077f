package classad

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A SyntaxError tells where text stops being a ClassAd, and why. Line and Column count from 1.
type SyntaxError struct {
	Line, Column int
	Msg          string
}

func (e *SyntaxError) Error() string {
	if e.Line > 1 {
		return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
	}
	return fmt.Sprintf("column %d: %s", e.Column, e.Msg)
}

// A token is one of these, or else a byte of punctuation such as '('.
type token byte

const (
	endToken token = iota
	literalToken
	nameToken
	operatorToken
	defaultToken // ?:
)

// A scanner splits text into tokens. After its first error it stays at the end.
type scanner struct {
	text string
	old  bool // a backslash escapes only a quote
	err  *SyntaxError

	start, end int // of the current token
	token      token
	operator   operator
	value      Value // of a literal, or the spelling of a name
}

func (s *scanner) failAt(offset int, format string, args ...any) {
	if s.err == nil {
		s.err = errorAt(s.text, offset, fmt.Sprintf(format, args...))
	}
	s.token, s.operator, s.start, s.end = endToken, noOperator, len(s.text), len(s.text)
}

func errorAt(text string, offset int, message string) *SyntaxError {
	before := text[:offset]
	return &SyntaxError{
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Msg:    message,
	}
}

// byteAt returns 0 past the end.
func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

func (s *scanner) byteAt(i int) byte { return byteAt(s.text, i) }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= lower(c) && lower(c) <= 'z' || c == '_' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }

// skip returns the first offset from i whose byte is not in the class.
func skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

// The classes of a byte.
const (
	namePart  = 1 << iota
	unescaped // between either quote, in either syntax
)

var classes = func() (classes [256]uint8) {
	for c := byte(' '); c <= '~'; c++ {
		if isLetter(c) || isDigit(c) {
			classes[c] |= namePart
		}
		if c != '"' && c != '\'' && c != '\\' {
			classes[c] |= unescaped
		}
	}
	return classes
}()

func isNamePart(c byte) bool { return classes[c]&namePart != 0 }

func skipName(text string, i int) int {
	for i < len(text) && isNamePart(text[i]) {
		i++
	}
	return i
}

func (s *scanner) next() {
	s.skipBlanks()
	s.start, s.operator = s.end, noOperator
	switch c := s.byteAt(s.start); {
	case s.start == len(s.text):
		s.token = endToken
	case isLetter(c):
		s.word()
	case s.numberAt(s.start):
		s.number()
	case c == '"':
		s.token = literalToken
		s.value = String(s.adjacentStrings())
	case c == '\'':
		s.token = nameToken
		s.value = String(s.quoted('\''))
	default:
		s.punctuation(c)
	}
}

func (s *scanner) skipBlanks() {
	for {
		s.end = skip(s.text, s.end, isSpace)
		rest := s.text[s.end:]
		switch {
		case byteAt(rest, 0) != '/':
			return
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			var closed bool
			if _, rest, closed = strings.Cut(rest[2:], "*/"); !closed {
				s.failAt(s.end, "this comment is never closed; end it with */")
			}
		default:
			return
		}
		s.end = len(s.text) - len(rest)
	}
}

func (s *scanner) word() {
	s.end = skipName(s.text, s.start)
	s.token, s.operator, s.value = classify(s.text[s.start:s.end])
}

// classify tells a keyword from a name.
func classify(word string) (token, operator, Value) {
	switch first := byteAt(word, 0) | 0x20; {
	case first != 't' && first != 'f' && first != 'u' && first != 'e' && first != 'i':
	case equalFold(word, "true"):
		return literalToken, noOperator, Bool(true)
	case equalFold(word, "false"):
		return literalToken, noOperator, Bool(false)
	case equalFold(word, "undefined"):
		return literalToken, noOperator, Undefined()
	case equalFold(word, "error"):
		return literalToken, noOperator, Error()
	case equalFold(word, "is"):
		return operatorToken, opIs, Value{}
	case equalFold(word, "isnt"):
		return operatorToken, opIsnt, Value{}
	}
	return nameToken, noOperator, String(word)
}

func (s *scanner) numberAt(i int) bool {
	return isDigit(s.byteAt(i)) || s.byteAt(i) == '.' && isDigit(s.byteAt(i+1))
}

// number scans a number, with its minus sign if the token starts at one.
func (s *scanner) number() {
	first := s.start
	if s.text[first] == '-' {
		first++
	}
	whole := skip(s.text, first, isDigit)
	if s.end = whole; s.byteAt(s.end) == '.' && s.numberAt(s.end) {
		s.end = skip(s.text, s.end+1, isDigit)
	}
	s.end = skipExponent(s.text, s.end)
	s.token, s.operator = literalToken, noOperator
	digits := s.text[s.start:s.end]
	if s.end > whole {
		f, _ := strconv.ParseFloat(digits, 64) // out of range, it is infinite
		s.value = Real(f)
	} else if s.text[first] == '0' && whole > first+1 {
		s.failAt(s.start, "%s starts with a zero; leave that out, or quote it as a string", excerpt(digits))
	} else if i, err := strconv.ParseInt(digits, 10, 64); err == nil {
		s.value = Int(i)
	} else {
		s.failAt(s.start, "%s does not fit in a 64-bit integer; write it as a real, with .0", excerpt(digits))
	}
}

func skipExponent(text string, i int) int {
	if i == len(text) || lower(text[i]) != 'e' {
		return i
	}
	digits := i + 1
	if digits < len(text) && (text[digits] == '+' || text[digits] == '-') {
		digits++
	}
	if end := skip(text, digits, isDigit); end > digits {
		return end
	}
	return i
}

// adjacentStrings scans a string, and joins to it those that follow with only space between.
func (s *scanner) adjacentStrings() string {
	first := s.quoted('"')
	var joined []byte
	for !s.old && s.byteAt(skip(s.text, s.end, isSpace)) == '"' {
		s.end = skip(s.text, s.end, isSpace)
		joined = append(joined, s.quoted('"')...)
	}
	if joined == nil {
		return first
	}
	return first + string(joined)
}

// quoted scans from an opening quote at s.end.
func (s *scanner) quoted(quote byte) string {
	open := s.end
	var decoded []byte
	from := open + 1
	for i := from; i < len(s.text); {
		switch s.text[i] {
		case quote:
			s.end = i + 1
			if decoded == nil {
				return s.text[from:i]
			}
			return string(append(decoded, s.text[from:i]...))
		case '\\':
			c, width := s.escape(i, quote)
			decoded = append(append(decoded, s.text[from:i]...), c)
			i += width
			from = i
		default:
			i++
		}
	}
	s.failAt(open, "this quote is never closed; add %c at the end", quote)
	return ""
}

const (
	escapeLetters = `abfnrtv\`
	escapedBytes  = "\a\b\f\n\r\t\v\\"
)

// escape returns the byte that the backslash at i stands for, and the length of its escape.
func (s *scanner) escape(i int, quote byte) (c byte, width int) {
	c = s.byteAt(i + 1)
	if s.old {
		// A path may end in a backslash, as in "C:\dir\": the last quote of the text always closes.
		if c == quote && skip(s.text, i+2, isSpace) < len(s.text) {
			return quote, 2
		}
		return '\\', 1
	}
	if letter := strings.IndexByte(escapeLetters, c); letter >= 0 {
		return escapedBytes[letter], 2
	}
	code := 0
	for width = 1; width <= 3 && code < 0o40 && s.byteAt(i+width)&^7 == '0'; width++ {
		code = code<<3 | int(s.text[i+width]-'0')
	}
	if width == 1 {
		return c, 2
	}
	return byte(code), width
}

func (s *scanner) punctuation(c byte) {
	rest := s.text[s.start:]
	s.token, s.end = token(c), s.start+1
	if strings.HasPrefix(rest, "?:") {
		s.token, s.end = defaultToken, s.start+2
		return
	}
	switch c {
	case '(', ')', '[', ']', '{', '}', ',', ';', '.', '?', ':':
		return
	case '=':
		if byteAt(rest, 1) == ' ' {
			return
		}
	}
	for op := opOr; op <= opComplement; op++ {
		if text := operators[op].text; text[0] == c && len(text) >= s.end-s.start && strings.HasPrefix(rest, text) {
			s.token, s.operator, s.end = operatorToken, op, s.start+len(text)
		}
	}
	if s.token != operatorToken && c != '=' {
		s.failAt(s.start, "%s", strayCharacter(rest))
	}
}

func strayCharacter(rest string) string {
	r, size := utf8.DecodeRuneInString(rest)
	message := fmt.Sprintf("unexpected character %q", rest[:size])
	switch r {
	case '“', '”', '‘', '’':
		return message + `; quote a string with plain " marks`
	case '#':
		return message + "; a comment needs a line of its own"
	case '$':
		return message + "; a macro is not expanded here"
	}
	return message
}

func excerpt(text string) string { return source.Excerpt(text, 40) }
