package report

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const (
	blanks        = " \t\r\n"
	orCharacters  = " ?*.-_#0"
	selectOptions = "FROM UNIQUE NOTITLE NOHEADER NOSUMMARY BARE LABEL SEPARATOR RECORDPREFIX RECORDSUFFIX FIELDPREFIX FIELDSUFFIX"
	fieldOptions  = "AS WIDTH FIT TRUNCATE LEFT RIGHT NOPREFIX NOSUFFIX PRINTF PRINTAS OR"
)

// ParseLayout reads the text of a print-format file. Its error is a [source.Problems].
func ParseLayout(file, text string) (*Layout, error) {
	p := layoutParser{Layout: &Layout{style: Plain()}, pos: source.Pos{File: file}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		p.pos.Line++
		if line = strings.Trim(line, blanks); line == "" || line[0] == '#' {
			continue
		}
		if first, _ := cutWord(line); p.more == nil && first != "SELECT" {
			p.problems.Add(p.pos, "a print-format file starts with SELECT", "put that word, in capitals, on a line above the columns")
			return nil, p.problems
		}
		if err := p.line(line); err != nil {
			p.problems.Add(p.pos, err.Error(), "")
		}
	}
	if p.more == nil {
		p.problems.Add(source.Pos{File: file}, "the print-format file is empty", "start it with SELECT, and give a line to each column")
	}
	p.endCondition()
	p.Summary = p.Summary && !p.noSummary
	return p.Layout, p.problems.Err()
}

type layoutParser struct {
	*Layout
	pos       source.Pos
	problems  source.Problems
	more      func(line string) error // takes a line that starts with no keyword
	noSummary bool

	condition    []string // the lines of the WHERE or AND being read
	conditionPos source.Pos
}

func (p *layoutParser) line(line string) error {
	keyword, rest := cutWord(line)
	switch keyword {
	case "SELECT":
		if p.more != nil {
			return errors.New("the file has a second SELECT")
		}
		p.more = p.addField
		return eachOption(rest, p.selectOption)
	case "WHERE", "AND":
		p.endCondition()
		p.conditionPos, p.more = p.pos, func(line string) error { p.condition = append(p.condition, line); return nil }
		return p.more(rest)
	case "GROUP":
		by, key := cutWord(rest)
		if p.more = p.addKey; by != "BY" {
			return errors.New("GROUP needs BY after it")
		} else if key == "" {
			return nil
		}
		return p.addKey(key)
	case "SUMMARY":
		p.more = func(string) error { return errors.New("nothing but WHERE and GROUP BY may follow SUMMARY") }
		if p.Summary = rest != "NONE"; p.Summary && rest != "" && rest != "STANDARD" {
			return fmt.Errorf("SUMMARY takes STANDARD or NONE, not %q", rest)
		}
		return nil
	}
	return p.more(line)
}

func (p *layoutParser) endCondition() {
	if p.condition == nil {
		return
	}
	condition, err := parseTerm(strings.TrimSpace(strings.Join(p.condition, " ")))
	p.condition = nil
	if err != nil {
		p.problems.Add(p.conditionPos, err.Error(), "")
		return
	}
	p.Where = And(p.Where, condition.expr)
}

// And returns an expression that is true where both are. Either may be nil.
func And(a, b *classad.Expr) *classad.Expr {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	both, err := classad.Parse("(" + a.String() + ") && (" + b.String() + ")")
	if err != nil {
		return classad.Literal(classad.Error()) // nested past the limit, which evaluation treats the same way
	}
	return both
}

func (p *layoutParser) selectOption(option string, words *words) error {
	switch option {
	case "FROM":
		p.Grouping = ByAutocluster
		if words.next(option) != "AUTOCLUSTER" {
			return errors.New("FROM takes only AUTOCLUSTER")
		}
	case "UNIQUE":
		p.Grouping = ByColumns
	case "NOTITLE":
		p.noTitle = true
	case "NOHEADER":
		p.style.Headings = false
	case "NOSUMMARY":
		p.noSummary = true
	case "BARE":
		p.noTitle, p.style.Headings, p.noSummary = true, false, true
	case "LABEL":
		p.labelMark, p.style.Headings = new(" = "), false
	case "SEPARATOR":
		if p.labelMark == nil {
			return errors.New("SEPARATOR needs LABEL before it")
		}
		*p.labelMark = words.next(option)
	case "RECORDPREFIX":
		p.style.RowPrefix = words.next(option)
	case "RECORDSUFFIX":
		p.style.RowSuffix = words.next(option)
	case "FIELDPREFIX":
		p.style.Separator = words.next(option)
	case "FIELDSUFFIX":
		p.suffix = words.next(option)
	default:
		return unknownWord(option, "an option of SELECT", strings.Fields(selectOptions))
	}
	return nil
}

func (p *layoutParser) addField(line string) (err error) {
	text, options := cutExpression(line, strings.Fields(fieldOptions))
	f := field{heading: text}
	if f.operand, err = parseTerm(text); err != nil {
		return err
	}
	err = eachOption(options, f.option)
	p.fields = append(p.fields, f)
	return err
}

func (f *field) option(option string, words *words) error {
	switch option {
	case "AS":
		f.heading = words.next(option)
	case "WIDTH":
		return f.setWidth(words.next(option))
	case "FIT", "TRUNCATE":
		f.fit = option == "FIT"
	case "LEFT", "RIGHT":
		f.left, f.right = option == "LEFT", option == "RIGHT"
	case "NOPREFIX":
		f.noPrefix = true
	case "NOSUFFIX":
		f.noSuffix = true
	case "PRINTF":
		format, err := parseUnescaped(words.next(option))
		f.format = &format
		return err
	case "PRINTAS":
		return f.setFunction(words.next(option))
	case "OR":
		f.or = words.next(option)
		if f.or == "" || !strings.Contains(orCharacters, f.or[:1]) || len(f.or) > 1 && f.or[1:] != f.or[:1] {
			return fmt.Errorf("OR takes one of the characters %q, once or twice, not %q", orCharacters, f.or)
		}
	default:
		return unknownWord(option, "an option of a column", strings.Fields(fieldOptions))
	}
	return nil
}

func (f *field) setWidth(text string) error {
	if text == "AUTO" {
		f.width = 0
		return nil
	}
	width, err := strconv.Atoi(text)
	if err != nil || width < -maxWidth || width > maxWidth {
		return fmt.Errorf("WIDTH takes AUTO or a whole number from -%d to %[1]d, not %q", maxWidth, text)
	}
	f.width, f.left = max(width, -width), f.left || width < 0
	return nil
}

func (f *field) setFunction(name string) error {
	var names []string
	for _, function := range functions() {
		if strings.EqualFold(function.name, name) {
			f.function = &function
			return nil
		}
		names = append(names, function.name)
	}
	return unknownWord(name, "a function of PRINTAS", names)
}

func (p *layoutParser) addKey(line string) error {
	orders := []string{"ASCENDING", "DESCENDING"}
	text, order := cutExpression(line, orders)
	key, err := parseTerm(text)
	if err == nil && order != "" && !slices.Contains(orders, order) {
		return fmt.Errorf("%q is more than an order; give each key a line of its own", order)
	}
	p.keys = append(p.keys, Key{Expr: key.expr, Descending: order == "DESCENDING"})
	return err
}

// parseTerm explains the commonest reason why a line has no expression: a keyword in small letters.
func parseTerm(text string) (operand, error) {
	o, err := parseOperand(text)
	if err != nil {
		keywords := strings.Fields(fieldOptions + " WHERE AND GROUP SUMMARY ASCENDING DESCENDING")
		for word := range strings.FieldsSeq(text) {
			if upper := strings.ToUpper(word); word != upper && slices.Contains(keywords, upper) {
				return o, fmt.Errorf("%q is not an expression; write the keyword %s in capitals", text, upper)
			}
		}
	}
	return o, err
}

func unknownWord(word, what string, known []string) error {
	if nearest, ok := source.Nearest(word, slices.Values(known)); ok {
		return fmt.Errorf("%q is not %s; did you mean %s?", word, what, nearest)
	}
	return fmt.Errorf("%q is not %s; use one of %s", word, what, strings.Join(known, " "))
}

// cutExpression splits a line before the first keyword that is neither its first word nor in a string.
func cutExpression(line string, keywords []string) (expr, rest string) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case inString && strings.HasPrefix(line[i:], `\"`):
			i++
		case c == '"':
			inString = !inString
		case !inString && i > 0 && isBlank(line[i-1]) && !isBlank(c):
			if word, _ := cutWord(line[i:]); slices.Contains(keywords, word) {
				return strings.TrimRight(line[:i], blanks), line[i:]
			}
		}
	}
	return line, ""
}

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }

func cutWord(text string) (word, rest string) {
	end := strings.IndexAny(text, blanks)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeft(text[end:], blanks)
}

// words is what is left of a line. It keeps the first error, so that a caller may read on.
type words struct {
	rest string
	err  error
}

func eachOption(line string, apply func(option string, rest *words) error) error {
	for w := (words{rest: line}); w.rest != ""; {
		var option string
		option, w.rest = cutWord(w.rest)
		if err := apply(option, &w); w.err != nil {
			return w.err
		} else if err != nil {
			return err
		}
	}
	return nil
}

// next returns the word or the quoted string that an option takes, with its escapes applied.
func (w *words) next(option string) (text string) {
	switch {
	case w.rest == "":
		w.err = fmt.Errorf("%s needs something after it", option)
	case w.rest[0] == '"' || w.rest[0] == '\'':
		quote, closed := w.rest[:1], false
		if text, w.rest, closed = strings.Cut(w.rest[1:], quote); !closed {
			w.err = fmt.Errorf("the string after %s has no closing %s", option, quote)
		}
		w.rest = strings.TrimLeft(w.rest, blanks)
	default:
		text, w.rest = cutWord(w.rest)
	}
	return unescape(text)
}
