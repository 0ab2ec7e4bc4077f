package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
)

const blanks = " \t\r\n\f\v"

// macros name the characters that a line, or a field of a row, cannot always hold.
var macros = []struct {
	character byte
	name      string
}{
	{' ', "space"}, {'\t', "tab"}, {'\n', "newline"}, {'\r', "return"}, {'\f', "formfeed"}, {'\v', "vtab"},
	{',', "comma"}, {'\x1f', "unit_separator"}, {'\\', "backslash"}, {'#', "hash"}, {')', "paren"},
}

// A writer makes a submit file. What is the same for all jobs is written once, and the rest as columns of items.
type writer struct {
	launches []launch
	lines    strings.Builder
	names    []string
	columns  [][]string
	escaped  [256]bool // the characters whose macros are needed
}

func (w *writer) set(command, value string) { fmt.Fprintf(&w.lines, "%s = %s\n", command, value) }

func (w *writer) any(test func(launch) bool) bool { return slices.ContainsFunc(w.launches, test) }

// column returns text that expands to each job's value.
func (w *writer) column(name string, of func(launch) string) string {
	first := of(w.launches[0])
	if !w.any(func(l launch) bool { return of(l) != first }) {
		return w.escape(first, "")
	}
	values := make([]string, len(w.launches))
	for i, l := range w.launches {
		values[i] = of(l)
	}
	at := slices.IndexFunc(w.columns, func(other []string) bool { return slices.Equal(other, values) })
	if at < 0 {
		at, w.names, w.columns = len(w.names), append(w.names, name), append(w.columns, values)
	}
	return "$(" + w.names[at] + ")"
}

func (w *writer) arguments() {
	count := len(w.launches[0].Argv)
	// Jobs whose outputs are in more directories than others' have more words.
	if w.any(func(l launch) bool { return len(l.Argv) != count }) {
		w.set("arguments", `"`+w.column("args", func(l launch) string {
			words := make([]string, len(l.Argv)-1)
			for i, word := range l.Argv[1:] {
				words[i] = "'" + argument(word) + "'"
			}
			return strings.Join(words, " ")
		})+`"`)
		return
	}
	words := make([]string, count-1)
	for i := range words {
		words[i] = w.column("arg"+strconv.Itoa(i+1), func(l launch) string { return argument(l.Argv[i+1]) })
		if w.any(func(l launch) bool { return l.Argv[i+1] == "" || strings.ContainsAny(l.Argv[i+1], blanks+"'") }) {
			words[i] = "'" + words[i] + "'"
		}
	}
	w.set("arguments", `"`+strings.Join(words, " ")+`"`)
}

// argument returns a word as it stands between single quotes in the arguments command.
func argument(word string) string {
	return strings.ReplaceAll(strings.ReplaceAll(unmatched(word), "'", "''"), `"`, `""`)
}

// unmatched keeps a $$( from being filled in when the job is matched.
func unmatched(text string) string { return strings.ReplaceAll(text, "$$(", "$$(DOLLARDOLLAR)(") }

// plainPath returns a path that survives the trimming of a command's value. Only a match can put a blank at its end.
func plainPath(name string) string {
	if name = unmatched(name); name != strings.TrimLeft(name, blanks) {
		name = "./" + name
	}
	if name != strings.TrimRight(name, blanks) {
		name += `$$([""])`
	}
	return name
}

// files writes the lists of inputs and outputs.
func (w *writer) files() {
	encoded := w.any(func(l launch) bool {
		return slices.ContainsFunc(l.Inputs, needsEncoding) || slices.ContainsFunc(l.Outputs, needsEncoding)
	})
	list := func(names []string) string {
		if encoded {
			names = slices.Clone(names)
			for i, name := range names {
				names[i] = encode(name)
			}
		}
		return strings.Join(names, ",")
	}
	inputs, outputs := w.any(func(l launch) bool { return l.Inputs != nil }), w.launches[0].Outputs != nil
	if inputs {
		w.set("transfer_input_files", w.column("inputs", func(l launch) string { return list(l.Inputs) }))
	}
	if outputs {
		w.set("transfer_output_files", w.column("outputs", func(l launch) string { return list(l.Outputs) }))
		w.set("when_to_transfer_output", "ON_SUCCESS") // or a job that failed would be held for what it did not make
		w.set("success_exit_code", "0")
	}
	if inputs || outputs {
		w.set("preserve_relative_paths", "true")
	}
	if encoded {
		w.set("+EncodedFileNames", "true")
		w.set("skip_filechecks", "true")
	}
}

func needsEncoding(name string) bool {
	return strings.ContainsAny(name, `,"`) || strings.Contains(name, "$$(") || name != strings.TrimSpace(name)
}

// encode is undone by package transfer. A URL means the same with these characters encoded, but for the percent sign.
func encode(name string) string {
	var text []byte
	padded, url := name != strings.TrimSpace(name), job.IsURL(name)
	for _, c := range []byte(name) {
		if strings.IndexByte(`,"$`, c) >= 0 || c == '%' && !url || padded && (c <= ' ' || c > '~') {
			text = fmt.Appendf(text, "%%%02X", c)
		} else {
			text = append(text, c)
		}
	}
	return string(text)
}

// escape returns text that expands to a value, and has none of some separators.
func (w *writer) escape(value, separators string) string {
	var text []byte
	for i, c := range []byte(value) {
		first, last := i == 0, i == len(value)-1
		switch {
		case c == '$' && (last || value[i+1] != '{'):
			text = append(text, "$(DOLLAR)"...)
		case c == '\n', c == '\r', c == '\x1f', strings.IndexByte(separators, c) >= 0,
			(first || last) && strings.IndexByte(blanks, c) >= 0, first && strings.IndexByte("#),", c) >= 0, last && c == '\\':
			for _, m := range macros {
				if m.character == c {
					text, w.escaped[c] = append(text, "$("+m.name+")"...), true
				}
			}
		default:
			text = append(text, c)
		}
	}
	return string(text)
}

// finish returns the whole file, with some more lines before its queue statement.
func (w *writer) finish(more []string) string {
	for _, line := range more {
		w.lines.WriteString(macro.Uncontinued(line) + "\n")
	}
	w.queue()
	var head strings.Builder
	for _, m := range macros {
		if m.character == '\n' && w.escaped['\n'] {
			head.WriteString("newline @=end\n$(nothing)\n$(nothing)\n@end\n")
		} else if w.escaped[m.character] {
			fmt.Fprintf(&head, "%s = $(nothing)%c$(nothing)\n", m.name, m.character)
		}
	}
	return head.String() + w.lines.String()
}

func (w *writer) queue() {
	if w.columns == nil {
		fmt.Fprintf(&w.lines, "queue %d\n", len(w.launches))
		return
	}
	fmt.Fprintf(&w.lines, "queue %s from (\n", strings.Join(w.names, ", "))
	for n := range w.launches {
		for i, column := range w.columns {
			separators, end := blanks+",", ", "
			if i == len(w.columns)-1 { // which takes the rest of the row
				separators, end = "", "\n"
			}
			if column[n] == "" {
				w.lines.WriteString("$(nothing)")
			}
			w.lines.WriteString(w.escape(column[n], separators))
			w.lines.WriteString(end)
		}
	}
	w.lines.WriteString(")\n")
}
