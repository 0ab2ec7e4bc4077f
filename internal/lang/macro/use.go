package macro

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// use obeys "use category : name, name(arguments) ...". The arguments are not expanded.
func (r *Reader) use(category, list string, pos source.Pos) error {
	if r.Template == nil {
		return errors.New("there are no templates to use here")
	}
	category, err := r.Table.Expand(category, pos)
	if err != nil {
		return err
	}
	if category == "" || list == "" {
		return malformed("use " + category + " : " + list)
	}
	for list != "" && !r.stopped {
		name, arguments, rest, ok := cutTemplate(list)
		if !ok {
			return source.Problem{Cause: fmt.Sprintf("cannot understand the template %q", excerpt(list)), Remedy: "write NAME or NAME(ARGUMENTS)"}
		}
		r.Report(pos, r.useTemplate(category, name, arguments, pos))
		list = rest
	}
	return nil
}

func (r *Reader) useTemplate(category, name, arguments string, pos source.Pos) error {
	text, err := r.Template(category, name)
	if err != nil {
		return err
	}
	label := "use " + category + ":" + name
	if err := r.mayEnter(label); err != nil {
		return err
	}
	if strings.Count(text, "$(")*len(arguments) > MaxSize {
		return fmt.Errorf("the arguments make %s longer than the limit of 16 MiB", label)
	}
	r.read(label, &Lines{rest: FillArguments(text, arguments), pos: pos, fixed: true})
	return nil
}

// hasTemplate reports whether there is a "category:name", or a "category".
func (r *Reader) hasTemplate(template string) bool {
	if r.Template == nil {
		return false
	}
	category, name, _ := strings.Cut(template, ":")
	_, err := r.Template(trim(category), trim(name))
	return err == nil
}

func cutTemplate(list string) (name, arguments, rest string, ok bool) {
	name = list[:nameLength(list)]
	rest = strings.TrimLeft(list[len(name):], blanks)
	if strings.HasPrefix(rest, "(") {
		end := closingParenthesis(rest)
		if end < 0 {
			return "", "", "", false
		}
		arguments, rest = rest[1:end], rest[end+1:]
	}
	return name, arguments, strings.TrimLeft(rest, blanks+","), name != ""
}

// closingParenthesis returns the offset of the ")" that matches the first "(", or -1.
func closingParenthesis(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// FillArguments puts comma-separated arguments into a template's text. $(1) is the first,
// $(1:text) has a default, $(1?) is 1 if it was given and else 0, $(1+) is it and
// those after it, $(0) is all of them and $(0#) their number.
func FillArguments(text, arguments string) string {
	f := filler{text: text, closers: matchParentheses(text)}
	for rest, more := arguments, trim(arguments) != ""; more; {
		f.tails = append(f.tails, trim(rest))
		_, rest, more = cutArgument(rest)
	}
	var out strings.Builder
	dropped := map[int]bool{} // the ")" of each default in use
	for i := 0; i < len(text); i++ {
		value, end, ok := f.argument(i)
		switch {
		case ok && value == "" && text[end] == ':':
			dropped[int(f.closers[i+1])], i = true, end
		case ok:
			out.WriteString(value)
			i = int(f.closers[i+1])
		case !dropped[i]:
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

type filler struct {
	text    string
	closers []int32
	tails   []string // each argument with those after it, as written
}

// argument returns the value of the reference at start, and the offset of its ":" or ")".
func (f filler) argument(start int) (value string, end int, ok bool) {
	if !strings.HasPrefix(f.text[start:], "$(") || f.closers[start+1] == 0 {
		return "", 0, false
	}
	body := f.text[start+2:]
	rest := strings.TrimLeft(body, "0123456789")
	n, err := strconv.Atoi(body[:len(body)-len(rest)])
	if err != nil {
		return "", 0, false
	}
	from := f.tails[min(max(n-1, 0), len(f.tails)):]
	if len(from) > 0 {
		value = from[0]
	}
	if len(from) > 1 && n > 0 && rest[0] != '+' {
		value, _, _ = cutArgument(value)
		value = trim(value)
	}
	switch rest[0] {
	case '?':
		value, rest = strconv.Itoa(min(len(value), 1)), rest[1:]
	case '#':
		value, rest = strconv.Itoa(len(from)), rest[1:]
	case '+':
		rest = rest[1:]
	}
	return value, len(f.text) - len(rest), rest[0] == ':' || rest[0] == ')'
}
