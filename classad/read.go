package classad

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Read yields the ads of a file one by one, holding only one in memory. It decodes a byte-order
// mark, and takes JSON and JSONLines alike. In the Old format an ad ends at a blank line, or at one
// that starts with *** or --, as in a history file; a line that starts with # is a comment.
//
// Malformed text yields a [*SyntaxError] in place of its ad, one for each bad line in the Old
// format. Reading then goes on with the next ad where that can be found.
func Read(r io.Reader, format Format) iter.Seq2[*Ad, error] {
	return func(yield func(*Ad, error) bool) {
		size := lookAhead
		if small, ok := r.(*bytes.Reader); ok && format != Auto { // such as one event of a log
			size = min(size, small.Len()+1)
		}
		in := &input{reader: bufio.NewReaderSize(source.NewReader(r), size), line: 1}
		format := format
		if format == Auto {
			head, err := in.reader.Peek(lookAhead)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(nil, err)
				return
			}
			format = detect(string(head))
		}
		switch format {
		case New:
			in.readBracketed(newBrackets, yield)
		case JSON, JSONLines:
			in.readBracketed(jsonBrackets, yield)
		case XML:
			in.readXML(yield)
		default:
			in.readOld(yield)
		}
	}
}

// lookAhead is how much of a file decides its format.
const lookAhead = 64 << 10

func detect(head string) Format {
	s := scanner{text: head}
	for s.skipBlanks(); s.byteAt(s.end) == '#'; s.skipBlanks() {
		s.end = skip(head, s.end, func(c byte) bool { return c != '\n' })
	}
	first := s.byteAt(s.end)
	s.end = min(s.end+1, len(head))
	s.skipBlanks()
	switch second := s.byteAt(s.end); {
	case first == '<':
		return XML
	case first == '[' && (second == '{' || second == ']'), first == '{' && second == '"':
		return JSON
	case first == '[', first == '{':
		return New
	}
	return Old
}

// An input is a stream that knows its line, and refuses an ad that is too large.
type input struct {
	reader       *bufio.Reader
	line, column int  // of the last byte read; column is 0 after a newline
	used         int  // bytes of the current ad
	unclosed     bool // a list of ads is open
}

var errTooLarge = errors.New(tooLarge)

func (in *input) ReadByte() (byte, error) {
	if in.used++; in.used > maxBytes {
		return 0, errTooLarge
	}
	c, err := in.reader.ReadByte()
	if in.column++; c == '\n' {
		in.line, in.column = in.line+1, 0
	}
	return c, err
}

// Read completes [io.Reader] for encoding/xml, which only calls ReadByte.
func (in *input) Read(p []byte) (int, error) { return in.reader.Read(p) }

func (in *input) readLine() (string, error) {
	var long []byte
	for {
		part, err := in.reader.ReadSlice('\n')
		if in.used += len(part); in.used > maxBytes {
			return "", &SyntaxError{in.line, 1, tooLarge}
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			if long != nil {
				part = append(long, part...)
			}
			return string(part), err
		}
		long = append(long, part...)
	}
}

func (in *input) readOld(yield func(*Ad, error) bool) {
	const usualAttributes, usualLine = 128, 24
	ad, damaged := adWithRoom(min(usualAttributes, in.reader.Size()/usualLine)), false // the buffer is no larger than a short text
	for atEnd := false; !atEnd; in.line++ {
		line, err := in.readLine()
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			yield(nil, err)
			return
		}
		text := trimSpace(line)
		delimiter := text == "" || strings.HasPrefix(text, "***") || strings.HasPrefix(text, "--")
		if !delimiter && text[0] != '#' {
			if err := ad.setLine(line); err != nil {
				err.Line, damaged = in.line, true
				if !yield(nil, err) {
					return
				}
			}
		}
		if delimiter || atEnd {
			if ad.Len() > 0 && !damaged && !yield(ad, nil) {
				return
			}
			ad, damaged, in.used = adWithRoom(ad.Len()), false, 0
		}
	}
}

// setLine applies a line of the Old format.
func (ad *Ad) setLine(line string) *SyntaxError {
	line = strings.TrimRight(line, "\r\n")
	if name, text, _ := strings.Cut(line, " = "); isIdentifier(name) {
		if value, ok := plainValue(text); ok {
			ad.Set(name, &Expr{value: value})
			return nil
		}
	}
	p := parser{scanner: scanner{text: line, old: true}}
	p.begin()
	parts := []string{p.name()}
	for p.accept('.') { // HTCondor lets a name hold dots here
		parts = append(parts, p.name())
	}
	p.expect('=', "= after the attribute name")
	ad.Set(strings.Join(parts, "."), p.expression())
	return p.finish()
}

// brackets describes a format in which each ad, and perhaps the whole sequence, is enclosed.
type brackets struct {
	open    byte
	between string // what may stand between ads: first the brackets of the sequence
	parse   func(string) (*Ad, *SyntaxError)
}

var (
	newBrackets  = brackets{open: '[', between: "{},;", parse: parseAd}
	jsonBrackets = brackets{open: '{', between: "[],", parse: parseJSONAd}
)

func (in *input) readBracketed(b brackets, yield func(*Ad, error) bool) {
	for {
		if err := in.seekAd(b); err != nil {
			if !errors.Is(err, io.EOF) {
				yield(nil, err)
			}
			return
		}
		line, column := in.line, in.column
		text, err := in.enclosed(b.open)
		if errors.Is(err, errTooLarge) {
			err = &SyntaxError{line, column, tooLarge}
		}
		if err != nil && !errors.Is(err, io.EOF) { // the parser will say what the end cut short
			yield(nil, err)
			return
		}
		ad, syntax := b.parse(text)
		if err = nil; syntax != nil {
			if syntax.Line == 1 {
				syntax.Column += column - 1
			}
			syntax.Line += line - 1
			ad, err = nil, syntax
		}
		if !yield(ad, err) {
			return
		}
	}
}

// seekAd reads through the bracket that opens the next ad.
func (in *input) seekAd(b brackets) error {
	for {
		in.used = 0
		c, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && in.unclosed:
			return &SyntaxError{in.line, in.column, "the list of ads is never closed; the file may have been cut short"}
		case err != nil || c == b.open:
			return err
		case c == '#' || c == '/' && in.opensComment():
			if _, err := in.passage(nil, c); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		case strings.IndexByte(b.between[:2], c) >= 0:
			in.unclosed = c == b.between[0]
		case !isSpace(c) && strings.IndexByte(b.between, c) < 0:
			return &SyntaxError{in.line, in.column, fmt.Sprintf("expected %c to open an ad, but found %q", b.open, []byte{c})}
		}
	}
}

func (in *input) opensComment() bool {
	next, _ := in.reader.Peek(1)
	return bytes.ContainsAny(next, "/*")
}

// enclosed returns the text from an opening bracket, just read, through the one that closes it.
func (in *input) enclosed(open byte) (string, error) {
	closing := open + ']' - '[' // and so for braces
	text := []byte{open}
	for depth := 1; depth > 0; {
		c, err := in.ReadByte()
		if err != nil {
			return string(text), err
		}
		switch text = append(text, c); {
		case c == open:
			depth++
		case c == closing:
			depth--
		case c == '"' || c == '\'' || c == '/' && in.opensComment():
			if text, err = in.passage(text, c); err != nil {
				return string(text), err
			}
		}
	}
	return string(text), nil
}

// passage appends the rest of the string or the comment whose first byte has just been read.
func (in *input) passage(text []byte, first byte) ([]byte, error) {
	start, escaped := len(text), false
	for {
		c, err := in.ReadByte()
		if err != nil {
			return text, err
		}
		text = append(text, c)
		var done bool
		switch {
		case first == '"' || first == '\'':
			done, escaped = c == first && !escaped, c == '\\' && !escaped
		case first == '/' && text[start] == '*':
			done = bytes.HasSuffix(text[start+1:], []byte("*/"))
		default:
			done = c == '\n'
		}
		if done {
			return text, nil
		}
	}
}
