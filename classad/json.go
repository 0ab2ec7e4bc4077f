package classad

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// JSON holds an expression as a string between these marks. Their slashes are escaped,
// as those of no plain string are.
const (
	jsonExprOpen  = `"\/Expr(`
	jsonExprClose = `)\/"`
)

type jsonLayout struct {
	oneLine bool
	depth   int
}

func (l jsonLayout) newline(b []byte) []byte {
	if l.oneLine {
		return b
	}
	return appendNewline(b, 2*l.depth)
}

func appendNewline(b []byte, indent int) []byte {
	b = append(b, '\n')
	for range indent {
		b = append(b, ' ')
	}
	return b
}

// element starts the i-th element of an object or an array, and returns its layout.
func (l jsonLayout) element(b []byte, i int) (jsonLayout, []byte) {
	if i > 0 {
		b = append(b, ',')
	}
	l.depth++
	return l, l.newline(b)
}

func (l jsonLayout) appendAd(b []byte, attributes []attribute) []byte {
	b = append(b, '{')
	for i, a := range attributes {
		inner, started := l.element(b, i)
		b = inner.appendExpr(append(appendJSONText(append(started, '"'), a.spelling), `": `...), a.expr)
	}
	return append(l.newline(b), '}')
}

func (l jsonLayout) appendExpr(b []byte, e *Expr) []byte {
	switch v := e.value; {
	case e.form == recordForm:
		return l.appendAd(b, newStyle.inOrder(v.record().ad()))
	case e.form == listForm:
		b = append(b, '[')
		for i, item := range e.args {
			inner, started := l.element(b, i)
			b = inner.appendExpr(started, item)
		}
		return append(l.newline(b), ']')
	case e.form != literalForm:
	case v.IsUndefined():
		return append(b, "null"...)
	case v.Kind() == StringKind:
		return append(appendJSONText(append(b, '"'), v.text()), '"')
	case v.isNumber() && (v.Kind() != RealKind || math.Abs(v.float()) <= math.MaxFloat64):
		return oldStyle.appendValue(b, v)
	}
	return append(appendJSONText(append(b, jsonExprOpen...), string(newStyle.appendExpr(nil, e))), jsonExprClose...)
}

// The escapes that JSON has letters for.
const (
	jsonLetters = `"\bfnrt`
	jsonBytes   = "\"\\\b\f\n\r\t"
)

// appendJSONText leaves bytes beyond ASCII as they are. encoding/json would replace any that are not UTF-8.
func appendJSONText(b []byte, text string) []byte {
	for _, c := range []byte(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			b = append(b, c)
		} else if i := strings.IndexByte(jsonBytes, c); i >= 0 {
			b = append(b, '\\', jsonLetters[i])
		} else {
			b = fmt.Appendf(b, `\u%04X`, c)
		}
	}
	return b
}

// A jsonReader builds an ad from text that encoding/json has found valid. It reads the text
// itself for what decoding would lose: the order of keys, escaped slashes, and bytes that are not UTF-8.
type jsonReader struct {
	text string
	at   int
	err  *SyntaxError
}

func parseJSONAd(text string) (*Ad, *SyntaxError) {
	if !json.Valid([]byte(text)) {
		err := json.Unmarshal([]byte(text), new(json.RawMessage))
		offset := len(text)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = max(0, int(syntax.Offset)-1)
		}
		return nil, errorAt(text, offset, "malformed JSON: "+err.Error())
	}
	r := jsonReader{text: text}
	e := r.value()
	if e.nesting > maxNesting+1 { // one is the ad itself
		r.fail(0, tooDeep)
	}
	return e.value.record().ad(), r.err
}

func (r *jsonReader) fail(offset int, message string) {
	if r.err == nil {
		r.err = errorAt(r.text, offset, message)
	}
}

// more skips to the next element, and reports whether there is one or the container has ended.
func (r *jsonReader) more() bool {
	r.at = skip(r.text, r.at, func(c byte) bool { return isSpace(c) || c == ',' || c == ':' })
	if c := r.text[r.at]; c == '}' || c == ']' {
		r.at++
		return false
	}
	return true
}

func (r *jsonReader) value() *Expr {
	r.more()
	start := r.at
	switch r.text[start] {
	case '{':
		ad := NewAd()
		for r.at++; r.more(); {
			name := r.string()
			ad.Set(name, r.value())
		}
		return newRecord(ad)
	case '[':
		var items []*Expr
		for r.at++; r.more(); {
			items = append(items, r.value())
		}
		return newList(items)
	case '"':
		return r.stringOrExpr()
	}
	r.at = skip(r.text, start, func(c byte) bool { return isNamePart(c) || c == '-' || c == '+' || c == '.' })
	switch word := r.text[start:r.at]; word {
	case "true", "false":
		return Literal(Bool(word == "true"))
	case "null":
		return Literal(Undefined())
	default:
		return Literal(leadingNumber(word))
	}
}

func (r *jsonReader) stringOrExpr() *Expr {
	start := r.at
	text := r.string()
	if raw := r.text[start:r.at]; !strings.HasPrefix(raw, jsonExprOpen) || !strings.HasSuffix(raw, jsonExprClose) {
		return Literal(String(text))
	}
	e, err := parse(text[len("/Expr("):len(text)-len(")/")], false)
	if err != nil {
		r.fail(start, "in this expression: "+err.Msg)
		return Literal(Error())
	}
	return e
}

func (r *jsonReader) string() string {
	var text strings.Builder
	for r.at++; r.text[r.at] != '"'; {
		start := r.at
		if r.at = skip(r.text, start, func(c byte) bool { return c != '\\' && c != '"' }); r.at > start {
			text.WriteString(r.text[start:r.at])
			continue
		}
		for r.text[r.at] == '\\' { // a whole run of escapes, since two may make one character
			if r.at += len(`\n`); r.text[r.at-1] == 'u' {
				r.at += len("0000")
			}
		}
		var decoded string
		_ = json.Unmarshal([]byte(`"`+r.text[start:r.at]+`"`), &decoded) // it is valid
		text.WriteString(decoded)
	}
	r.at++
	return text.String()
}
