package sweep

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A template is a word with its placeholders found.
type template []part

type part struct {
	text        string // as it was written
	placeholder bool
	list        int    // counting from 1; 0 is all of them
	form        string // what follows that number
}

// HasPlaceholder reports whether a word has one for some item.
func HasPlaceholder(word string) bool { return parse(word, 1).varies() }

// parse leaves alone what only looks like a placeholder: awk's {print}, a shell's ${1}, and {3} where there are two lists.
func parse(word string, lists int) (t template) {
	start := 0
	for at := 0; at < len(word) && lists > 0; at++ {
		if word[at] != '{' {
			continue
		}
		inside, _, closed := strings.Cut(word[at+1:], "}")
		form := strings.TrimLeft(inside, "0123456789")
		list, _ := strconv.ParseUint(inside[:len(inside)-len(form)], 10, 31)
		numbered := form != inside
		known := form == "#" && !numbered || slices.Contains([]string{"", ".", "/", "//", "/."}, form)
		ofShell := strings.HasSuffix(word[:at], "$") && (numbered && form == "" || form == "#")
		if !closed || !known || ofShell || numbered && (list == 0 || int(list) > lists) {
			continue
		}
		if start < at {
			t = append(t, part{text: word[start:at]})
		}
		start = at + len(inside) + len("{}")
		t = append(t, part{text: word[at:start], placeholder: true, list: int(list), form: form})
		at = start - 1
	}
	if start < len(word) {
		t = append(t, part{text: word[start:]})
	}
	return t
}

func (t template) varies() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.placeholder })
}

// A row is what one job has for the placeholders.
type row struct {
	number int // counting from 1
	items  []string
}

func (it *Items) row(n int) row { return row{n + 1, it.At(n)} }

// words fills in some templates. A {} that stands alone makes a word for each list.
func (r row) words(templates []template) (words []string) {
	for _, t := range templates {
		if len(t) == 1 {
			words = append(words, r.values(t[0])...)
		} else {
			words = append(words, r.fill(t))
		}
	}
	return words
}

func (r row) fill(t template) (text string) {
	for _, p := range t {
		text += strings.Join(r.values(p), " ")
	}
	return text
}

func (r row) values(p part) []string {
	switch {
	case !p.placeholder:
		return []string{p.text}
	case p.form == "#":
		return []string{strconv.Itoa(r.number)}
	case p.list > 0:
		return []string{shape(r.items[p.list-1], p.form)}
	}
	values := make([]string, len(r.items))
	for i, item := range r.items {
		values[i] = shape(item, p.form)
	}
	return values
}

// shape returns a part of an item that is taken for a path. A dot that starts a file's name begins no extension.
func shape(item, form string) string {
	slashes := "/"
	if filepath.Separator != '/' {
		slashes = `/\`
	}
	if form == "" {
		return item
	}
	if trimmed := strings.TrimRight(item, slashes); trimmed != "" {
		item = trimmed
	}
	cut := strings.LastIndexAny(item, slashes) + 1
	dir, name := item[:cut], item[cut:]
	stem := name
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && name != ".." {
		stem = name[:dot]
	}
	switch form {
	case ".":
		return dir + stem
	case "/":
		return name
	case "/.":
		return stem
	}
	if trimmed := strings.TrimRight(dir, slashes); trimmed != "" {
		return trimmed
	} else if dir == "" {
		return "."
	}
	return dir[:1]
}
