package macro

import "strings"

// maxNesting bounds references written inside one another, as in $(A$(B$(C))).
const maxNesting = 100

// compiled is a text with its references found, ready to be expanded many times.
type compiled struct {
	source  string
	parts   []part // nil when there is nothing to expand
	tooDeep bool
}

// A part is either literal text or a reference.
type part struct {
	literal   string
	reference *reference
}

// A reference is $(body), $(body:fallback) or $function(body).
type reference struct {
	function    string
	body        []part
	key         string // the body in lower case, when it is a plain name and there is no function
	fallback    []part
	hasFallback bool
}

// compile finds the references in text. What only resembles one, such as a
// shell's $(ls -l) or a match-time $$(Memory), stays literal.
func compile(text string) compiled {
	if !strings.Contains(text, "$") {
		return compiled{source: text}
	}
	c := compiler{text: text, closers: matchParentheses(text)}
	parts := c.parts(0, len(text), 0)
	if len(parts) == 1 && parts[0].reference == nil {
		parts = nil
	}
	return compiled{source: text, parts: parts, tooDeep: c.tooDeep}
}

// isLiteral reports whether the text has nothing to expand.
func (t compiled) isLiteral() bool { return t.parts == nil }

type compiler struct {
	text    string
	closers []int32
	tooDeep bool
}

// matchParentheses returns, at the offset of each "(", the offset of its ")", or 0.
func matchParentheses(text string) []int32 {
	closers := make([]int32, len(text))
	var open []int
	for i := range len(text) {
		switch {
		case text[i] == '(':
			open = append(open, i)
		case text[i] == ')' && len(open) > 0:
			closers[open[len(open)-1]] = int32(i)
			open = open[:len(open)-1]
		}
	}
	return closers
}

func (c *compiler) parts(start, end, depth int) (parts []part) {
	for i := start; i < end; i++ {
		if c.text[i] != '$' {
			continue
		}
		if i+1 < end && c.text[i+1] == '$' {
			i++
			continue
		}
		ref, closer := c.reference(i, end, depth)
		if ref == nil {
			continue
		}
		if start < i {
			parts = append(parts, part{literal: c.text[start:i]})
		}
		parts = append(parts, part{reference: ref})
		i, start = closer, closer+1
	}
	if start < end {
		parts = append(parts, part{literal: c.text[start:end]})
	}
	return parts
}

// reference compiles what starts at the dollar sign, and returns the offset of its ")".
func (c *compiler) reference(dollar, end, depth int) (ref *reference, closer int) {
	open := dollar + 1
	for open < end && isNameByte(c.text[open]) {
		open++
	}
	if open == end || c.closers[open] == 0 {
		return nil, 0
	}
	function, closer := c.text[dollar+1:open], int(c.closers[open])
	bodyEnd := closer
	if function == "" || function == "ENV" {
		if bodyEnd = c.nameEnd(open+1, closer); bodyEnd < closer && c.text[bodyEnd] != ':' {
			return nil, 0
		}
	} else if functionNamed(function) == nil {
		return nil, 0
	}
	if depth == maxNesting {
		c.tooDeep = true
		return nil, 0
	}
	ref = &reference{function: function, body: c.parts(open+1, bodyEnd, depth+1), hasFallback: bodyEnd < closer}
	if ref.hasFallback {
		ref.fallback = c.parts(bodyEnd+1, closer, depth+1)
	}
	if name := c.text[open+1 : bodyEnd]; function == "" && isName(name) {
		ref.key = strings.ToLower(name)
	}
	return ref, closer
}

// nameEnd returns where a name ends. Parts of the name may be references.
func (c *compiler) nameEnd(i, end int) int {
	for afterDollar := false; i < end; i++ {
		switch b := c.text[i]; {
		case b == '$':
			afterDollar = true
		case b == '(' && afterDollar:
			i, afterDollar = int(c.closers[i]), false
		case !isNameByte(b):
			return i
		}
	}
	return end
}

func isNameByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '.' || b == '/'
}

// nameLength returns the length of the name that text starts with.
func nameLength(text string) int {
	n := 0
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return n
}

func isName(text string) bool { return nameLength(text) == len(text) }

// Escape returns text that expands to the given text.
func Escape(text string) string { return strings.ReplaceAll(text, "$", "$(DOLLAR)") }
