package classad

import (
	"iter"
	"strings"
)

func regexpMatch(ev *evaluator, args []Value) Value {
	if !allAre(args, StringKind) {
		return Error()
	}
	return ev.match(ev.compile(args[0].text(), optionsOf(args, 2)), args[1].text())
}

func regexpMember(ev *evaluator, args []Value) Value {
	if args[0].Kind() != StringKind || args[1].Kind() != ListKind || !allAre(args[2:], StringKind) {
		return Error()
	}
	p, result := ev.compile(args[0].text(), optionsOf(args, 2)), Bool(false)
	for i := range args[1].list().len() {
		switch item := ev.item(args[1].list(), i); item.Kind() {
		case UndefinedKind:
			result = item
		case StringKind:
			if v := ev.match(p, item.text()); v.IsTrue() || v.isError() {
				return v
			}
		default:
			return Error()
		}
	}
	return result
}

func stringListRegexpMember(ev *evaluator, args []Value) Value {
	if !stringListSize(ev, args[1:]).IsTrue() {
		return Undefined()
	}
	return ev.matchAny(ev.compile(args[0].text(), optionsOf(args, 3)), ev.items(args[1], args, 2))
}

func (ev *evaluator) matchAny(p *pattern, texts iter.Seq[string]) Value {
	if p == nil {
		return Error()
	}
	for text := range texts {
		if v := ev.match(p, text); v.IsTrue() || v.isError() {
			return v
		}
	}
	return Bool(false)
}

// substitute is regexps(), with some options given.
func (ev *evaluator) substitute(args []Value, given options) Value {
	if !allAre(args, StringKind) {
		return Error()
	}
	opts := given | optionsOf(args, 3)
	p := ev.compile(args[0].text(), opts)
	if p == nil {
		return Error()
	}
	text, template := args[1].text(), args[2].text()
	var b strings.Builder
	copied := 0
	for _, groups := range ev.find(p, text, opts&everyMatch != 0) {
		if opts&fullText != 0 {
			ev.write(&b, text[copied:groups[0]])
			copied = groups[1]
		}
		if !ev.expand(&b, template, text, groups) {
			return Error()
		}
	}
	if opts&fullText != 0 {
		ev.write(&b, text[copied:])
	}
	return String(b.String())
}

// expand writes the template with \0 to \9 replaced by groups, and reports whether they all exist.
func (ev *evaluator) expand(b *strings.Builder, template, text string, groups []int) bool {
	for ev.spend(1) {
		before, after, found := strings.Cut(template, `\`)
		ev.write(b, before)
		switch {
		case !found:
			return true
		case after == "" || !isDigit(after[0]):
			ev.write(b, `\`)
			template = after
			continue
		}
		group := 2 * int(after[0]-'0')
		if group >= len(groups) {
			return false
		}
		if groups[group] >= 0 {
			ev.write(b, text[groups[group]:groups[group+1]])
		}
		template = after[1:]
	}
	return false
}
