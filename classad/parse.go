package classad

import (
	"fmt"
	"strings"
)

const (
	maxNesting = 1000
	maxBytes   = 16 << 20 // of the text of an ad, and of a string or list that an evaluation builds
)

// Parse reads an expression in the new syntax, where strings have C's escapes.
// Its error is a [*SyntaxError].
func Parse(text string) (*Expr, error) { return exported(parse(text, false)) }

// ParseOld reads an expression in the old syntax, that of submit files, configuration and
// condor_q -long, where a backslash escapes only a quote. Its error is a [*SyntaxError].
func ParseOld(text string) (*Expr, error) { return exported(parse(text, true)) }

// MustParse is [Parse] for text that is known to be right. It panics otherwise.
func MustParse(text string) *Expr {
	e, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("classad: parse %q: %v", text, err))
	}
	return e
}

// exported keeps a nil *SyntaxError from becoming an error that is not nil.
func exported[T any](result *T, err *SyntaxError) (*T, error) {
	if err != nil {
		return nil, err
	}
	return result, nil
}

func parse(text string, old bool) (*Expr, *SyntaxError) {
	if value, ok := plainValue(text); ok {
		return &Expr{value: value}, nil
	}
	p := parser{scanner: scanner{text: text, old: old}}
	p.begin()
	e := p.expression()
	return e, p.finish()
}

// plainValue reads what most attributes are, a short whole number or a string with no escapes, for less than a parser costs.
func plainValue(text string) (Value, bool) {
	const safeDigits = 18
	if last := len(text) - 1; 0 < last && last < maxBytes && text[0] == '"' {
		return String(text[1:last]), strings.IndexByte(text[1:], '"') == last-1 && strings.IndexByte(text, '\\') < 0
	}
	if text == "" || len(text) > safeDigits || text[0] == '0' && len(text) > 1 {
		return Value{}, false
	}
	var number int64
	for i := range len(text) {
		if !isDigit(text[i]) {
			return Value{}, false
		}
		number = 10*number + int64(text[i]-'0')
	}
	return Int(number), true
}

// ParseAd reads one ad in the new syntax, such as [ a = 1; b = a + 1 ]. Its error is a [*SyntaxError].
func ParseAd(text string) (*Ad, error) { return exported(parseAd(text)) }

func parseAd(text string) (*Ad, *SyntaxError) {
	p := parser{scanner: scanner{text: text}}
	p.begin()
	p.depth-- // the ad's own brackets are no part of its attributes' nesting
	ad := p.ad(adWithRoom(strings.Count(text, ";") + 1))
	return ad, p.finish()
}

// A parser descends recursively. After an error its scanner is at the end, so every loop stops
// and no method needs to check.
type parser struct {
	scanner
	depth int
}

const (
	tooLarge = "the text is larger than the limit of 16 MiB"
	tooDeep  = "the expression is nested more deeply than the limit of 1,000 levels"
)

func (p *parser) begin() {
	if len(p.text) > maxBytes {
		p.failAt(0, tooLarge)
	}
	p.next()
}

func (p *parser) finish() *SyntaxError {
	if p.token != endToken {
		p.unexpected("an operator or the end")
	}
	return p.err
}

func (p *parser) unexpected(wanted string) {
	found := excerpt(p.text[p.start:p.end])
	switch {
	case p.token == endToken:
		p.failAt(p.start, "expected %s, but the text ends here", wanted)
	case p.token == '=':
		p.failAt(p.start, "expected %s, but found =; to compare, write ==", wanted)
	case p.token == nameToken && equalFold(found, "and"):
		p.failAt(p.start, "expected %s, but found %s; write &&", wanted, found)
	case p.token == nameToken && equalFold(found, "or"):
		p.failAt(p.start, "expected %s, but found %s; write ||", wanted, found)
	case p.token == nameToken && p.start > 0 && isDigit(p.text[p.start-1]):
		p.failAt(p.start, "expected %s, but found %s; a number is decimal and takes no unit", wanted, found)
	default:
		p.failAt(p.start, "expected %s, but found %s", wanted, found)
	}
}

func (p *parser) accept(t token) bool {
	if p.token != t {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(t token, wanted string) {
	if !p.accept(t) {
		p.unexpected(wanted)
	}
}

// descend bounds the parser's own stack. Its two callers parse something one level down.
func (p *parser) descend() {
	if p.depth++; p.depth > maxNesting {
		p.failAt(p.start, tooDeep)
	}
}

func (p *parser) innerExpression() *Expr {
	p.descend()
	e := p.expression()
	p.depth--
	return e
}

func (p *parser) innerOperand() *Expr {
	p.descend()
	e := p.unary()
	p.depth--
	return e
}

// bounded bounds the tree, which a.b.c deepens without the parser descending.
func (p *parser) bounded(e *Expr) *Expr {
	if e.nesting > maxNesting {
		p.failAt(p.start, tooDeep)
	}
	return e
}

func (p *parser) expression() *Expr {
	condition := p.binary(1)
	if !p.accept('?') {
		return condition
	}
	if p.accept(':') {
		e := newNode(defaultForm, condition, p.innerExpression())
		e.loose = true
		return p.bounded(e)
	}
	then := p.innerExpression()
	p.expect(':', "the : of a conditional")
	return p.bounded(newNode(conditionalForm, condition, then, p.innerExpression()))
}

// binary parses operands joined by operators of at least the given precedence.
func (p *parser) binary(least int) *Expr {
	e := p.unary()
	for operators[p.operator].precedence >= least {
		e = p.chain(e)
	}
	return e
}

// chain gathers a run of operators of one precedence into one node, so that no walk of
// the tree recurses along it.
func (p *parser) chain(first *Expr) *Expr {
	f, precedence := chainForm, operators[p.operator].precedence
	switch p.operator {
	case opAnd:
		f = andForm
	case opOr:
		f = orForm
	}
	args := append(make([]*Expr, 0, 8), first)
	ops := make([]byte, 0, 16)
	for operators[p.operator].precedence == precedence {
		ops = append(ops, byte(p.operator))
		p.next()
		args = append(args, p.binary(precedence+1))
	}
	e := newNode(f, args...)
	e.value = String(string(ops))
	return e
}

func (p *parser) unary() *Expr {
	op := p.operator
	if op == opSubtract && p.numberAt(p.end) {
		p.number()
		return p.postfix()
	}
	if op != opAdd && op != opSubtract && op != opNot && op != opComplement {
		return p.postfix()
	}
	p.next()
	e := newNode(unaryForm, p.innerOperand())
	e.operator = op
	return p.bounded(e)
}

func (p *parser) postfix() *Expr {
	for e := p.bounded(p.primary()); ; p.bounded(e) {
		switch {
		case p.accept('.'):
			e = p.selection(e)
		case p.accept('['):
			e = newSubscript(e, p.innerExpression())
			p.expect(']', "] after the subscript")
		case p.accept(defaultToken):
			e = newNode(defaultForm, e, p.innerOperand())
		default:
			return e
		}
	}
}

func newSubscript(base, key *Expr) *Expr {
	e := newNode(subscriptForm, base, key)
	if _, _, named := e.reference(nil); named {
		e.volatile = false
	} else if _, constant := key.Constant(); !constant {
		e.volatile = true
	}
	return e
}

func (p *parser) name() string {
	spelling, _ := p.value.AsString()
	p.expect(nameToken, "an attribute name")
	return spelling
}

func (e *Expr) named(spelling string) *Expr {
	e.name, e.value = NameOf(spelling), String(spelling)
	return e
}

func (p *parser) selection(base *Expr) *Expr {
	end := p.end
	spelling := p.name()
	if base.form == nameForm && (base.name.String() == "my" || base.name.String() == "target") {
		f := myForm
		if base.name.String() == "target" {
			f = targetForm
		}
		// Nobody has seen base yet, so it can become the whole reference.
		prefix, whole := base.spelling(), p.text[max(end-len(spelling)-1-len(base.spelling()), 0):end]
		if rest, _ := strings.CutPrefix(whole, prefix); len(rest) != len(spelling)+1 || rest[0] != '.' || rest[1:] != spelling {
			whole = prefix + "." + spelling // it was written with blanks or quotes
		}
		*base = Expr{form: f, name: NameOf(spelling), value: String(whole)}
		base.volatile = base.name.String() == currentTime
		return base
	}
	e := newNode(selectForm, base).named(spelling)
	_, whole := base.wholeAd()
	e.volatile = !whole || e.name.String() == currentTime // a name that a nested ad lacks is sought around it
	return e
}

func (p *parser) primary() *Expr {
	switch p.token {
	case literalToken:
		e := &Expr{value: p.value}
		p.next()
		return e
	case nameToken:
		return p.nameOrCall()
	case '.':
		p.next()
		return (&Expr{form: rootForm}).named(p.name())
	case '(':
		p.next()
		e := newNode(parenForm, p.innerExpression())
		p.expect(')', "an operator or )")
		return e
	case '{':
		p.next()
		return newList(p.items('}', "a comma or }"))
	case '[':
		return newRecord(p.ad(NewAd()))
	}
	p.unexpected("a value")
	return &Expr{}
}

func (p *parser) nameOrCall() *Expr {
	spelling := p.name()
	if p.accept('(') {
		return newCall(spelling, p.items(')', "a comma or )"))
	}
	e := (&Expr{form: nameForm}).named(spelling)
	_, whole := e.wholeAd()
	e.volatile = whole || e.name.String() == currentTime
	return e
}

func (p *parser) items(closing token, wanted string) (items []*Expr) {
	for more := p.token != closing; more; more = p.accept(',') || closing == ')' && p.accept(';') {
		items = append(items, p.innerExpression())
	}
	p.expect(closing, wanted)
	return items
}

func (p *parser) ad(ad *Ad) *Ad {
	p.expect('[', "[ to open an ad")
	for p.token != ']' && p.err == nil {
		if p.accept(';') {
			continue
		}
		name := p.name()
		p.expect('=', "= after the attribute name")
		ad.Set(name, p.innerExpression())
		if p.token != ']' {
			p.expect(';', "an operator, ; or ]")
		}
	}
	p.accept(']')
	return ad
}
