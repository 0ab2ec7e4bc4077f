package classad

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

func appendXMLAd(b []byte, attributes []attribute, depth int) []byte {
	b = append(b, "<c>"...)
	for _, a := range attributes {
		b = appendXMLText(append(appendNewline(b, 4*depth+4), `<a n="`...), []byte(a.spelling), `&<>"`)
		b = append(appendXMLExpr(append(b, `">`...), a.expr, depth+1), "</a>"...)
	}
	return append(appendNewline(b, 4*depth), "</c>"...)
}

func appendXMLExpr(b []byte, e *Expr, depth int) []byte {
	switch e.form {
	case literalForm:
		return appendXMLValue(b, e.value)
	case recordForm:
		return appendXMLAd(b, newStyle.inOrder(e.value.record().ad()), depth)
	case listForm:
		b = append(b, "<l>"...)
		for _, item := range e.args {
			b = appendXMLExpr(b, item, depth)
		}
		return append(b, "</l>"...)
	default:
		return appendElement(b, "e", newStyle.appendExpr(nil, e))
	}
}

func appendXMLValue(b []byte, v Value) []byte {
	switch v.Kind() {
	case UndefinedKind:
		return append(b, "<un/>"...)
	case BoolKind:
		return fmt.Appendf(b, `<b v="%c"/>`, "ft"[v.number])
	case IntKind:
		return appendElement(b, "i", newStyle.appendValue(nil, v))
	case RealKind:
		text := newStyle.appendValue(nil, v)
		if !(math.Abs(v.float()) <= math.MaxFloat64) {
			text = text[len(`real("`) : len(text)-len(`")`)]
		}
		return appendElement(b, "r", text)
	case StringKind:
		return appendElement(b, "s", newStyle.appendEscaped(nil, v.text(), '\\'))
	case AbsTimeKind:
		return appendElement(b, "at", appendTime(nil, v))
	case RelTimeKind:
		return appendElement(b, "rt", appendTime(nil, v))
	default:
		return append(b, "<er/>"...)
	}
}

func appendElement(b []byte, tag string, text []byte) []byte {
	b = append(append(append(b, '<'), tag...), '>')
	return append(append(append(appendXMLText(b, text, "&<>"), "</"...), tag...), '>')
}

// appendXMLText escapes only the given characters, since HTCondor's readers know no numbered ones.
func appendXMLText(b, text []byte, special string) []byte {
	for _, c := range text {
		if i := strings.IndexByte(special, c); i >= 0 {
			b = append(b, [...]string{"&amp;", "&lt;", "&gt;", "&quot;"}[i]...)
		} else {
			b = append(b, c)
		}
	}
	return b
}

// An xmlReader takes the <c> elements out of a document. After its first error it reads no more.
type xmlReader struct {
	decoder *xml.Decoder
	err     error
}

func (in *input) readXML(yield func(*Ad, error) bool) {
	r := xmlReader{decoder: xml.NewDecoder(in)}
	r.decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	for r.err == nil {
		in.used = 0
		switch element, ok := r.child(); {
		case !ok || element.Name.Local == "classads":
		case element.Name.Local != "c":
			r.fail("expected an ad, <c>, but found <%s>", element.Name.Local)
		default:
			if ad := r.ad(0); r.err == nil && !yield(ad, nil) {
				return
			}
		}
	}
	if !errors.Is(r.err, io.EOF) {
		yield(nil, r.err)
	}
}

func (r *xmlReader) fail(format string, args ...any) {
	if r.err == nil {
		line, column := r.decoder.InputPos()
		r.err = &SyntaxError{line, column, fmt.Sprintf(format, args...)}
	}
}

func (r *xmlReader) check(err error) {
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		r.fail("malformed XML: %s", syntax.Msg)
	} else if errors.Is(err, errTooLarge) {
		r.fail(tooLarge)
	} else if r.err == nil {
		r.err = err
	}
}

// child returns the next element inside the current one, or false at the end of that.
func (r *xmlReader) child() (xml.StartElement, bool) {
	for r.err == nil {
		token, err := r.decoder.Token()
		r.check(err)
		switch token := token.(type) {
		case xml.StartElement:
			return token, true
		case xml.EndElement:
			return xml.StartElement{}, false
		case xml.CharData:
			if text := trimSpace(string(token)); text != "" {
				r.fail("expected an XML element, but found %q", excerpt(text))
			}
		}
	}
	return xml.StartElement{}, false
}

func xmlAttribute(element xml.StartElement, name string) (string, bool) {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value, true
		}
	}
	return "", false
}

func (r *xmlReader) ad(depth int) *Ad {
	ad := NewAd()
	for element, ok := r.child(); ok; element, ok = r.child() {
		name, named := xmlAttribute(element, "n")
		if values := r.values(depth); element.Name.Local == "a" && named && len(values) == 1 {
			ad.Set(name, values[0])
		} else {
			r.fail(`expected an attribute: <a n="Name"> around one value`)
		}
	}
	return ad
}

func (r *xmlReader) values(depth int) (values []*Expr) {
	if depth >= maxNesting {
		r.fail(tooDeep)
	}
	for element, ok := r.child(); ok; element, ok = r.child() {
		e := r.value(element, depth)
		if e.nesting > maxNesting {
			r.fail(tooDeep)
		}
		values = append(values, e)
	}
	return values
}

func (r *xmlReader) value(element xml.StartElement, depth int) *Expr {
	tag := element.Name.Local
	switch tag {
	case "c":
		return newRecord(r.ad(depth + 1))
	case "l":
		return newList(r.values(depth + 1))
	}
	var text string
	r.check(r.decoder.DecodeElement(&text, &element))
	if tag == "e" {
		e, err := parse(text, false)
		if err == nil {
			return e
		}
		r.fail("in this expression: %s", err.Msg)
	}
	if tag == "b" {
		text, _ = xmlAttribute(element, "v")
	}
	v := xmlScalar(tag, text)
	if v.isError() && tag != "er" {
		r.fail("<%s> with %q is not a value", tag, excerpt(text))
	}
	return Literal(v)
}

func xmlScalar(tag, text string) Value {
	switch {
	case tag == "un":
		return Undefined()
	case tag == "b" && (text == "t" || text == "f"):
		return Bool(text == "t")
	case tag == "i" && leadingNumber(text).Kind() == IntKind:
		return leadingNumber(text)
	case tag == "r":
		return toReal(String(text))
	case tag == "s":
		return String(unescape(text))
	case tag == "at":
		return parseAbsTime(text, systemZone())
	case tag == "rt":
		return parseRelTime(text)
	}
	return Error()
}

// unescape decodes the new syntax's escapes in text that has no quotes around it.
func unescape(text string) string {
	s := scanner{text: text}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		c, width := text[i], 1
		if c == '\\' && i+1 < len(text) {
			c, width = s.escape(i, '"')
		}
		decoded, i = append(decoded, c), i+width
	}
	return string(decoded)
}
