package submit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A tableFormat says how the rows of "queue from table(options)" are laid out.
type tableFormat struct {
	separator string // "" for commas and blanks, as without "table"
	header    bool   // the first row may name the variables
	skip      int    // rows to pass over before that
}

// cutTableFormat reads the options that may touch the word "table".
func cutTableFormat(text string) (_ *tableFormat, rest string, err error) {
	format := &tableFormat{separator: ",", header: true}
	if !strings.HasPrefix(text, "(") {
		return format, text, nil
	}
	options, rest, closed := strings.Cut(text[1:], ")")
	if !closed {
		return nil, "", errors.New("the options of the table have no closing parenthesis")
	}
	for _, option := range splitList(options) {
		name, value, _ := strings.Cut(option, "=")
		switch name = strings.ToLower(name); {
		case name == "standard":
			format.separator, format.header = "", false
		case name == "csv", name == "noheader", name == "header" && strings.EqualFold(value, "none"):
			format.header = false
		case name == "sep" && value != "":
			format.separator = value
		case name == "skip":
			if format.skip, err = strconv.Atoi(value); err != nil || format.skip < 0 {
				return nil, "", fmt.Errorf("%s is not a number of rows to skip", quote(value))
			}
		default:
			return nil, "", fmt.Errorf("a table has no option %s, only csv, standard, noheader, sep=C and skip=N", quote(option))
		}
	}
	return format, rest, nil
}

// cutHeader returns the names in the header, if there is one, and the rows of data.
func (f *tableFormat) cutHeader(rows []string) (names, data []string) {
	data = rows[min(f.skip, len(rows)):]
	if !f.header || len(data) == 0 {
		return nil, data
	}
	if names = namesIn(data[0], f.separator); names == nil {
		return nil, data
	}
	return names, data[1:]
}

// namesIn returns the fields of a row, if each could name a variable.
func namesIn(row, separator string) []string {
	names := make([]string, strings.Count(row, separator)+1)
	splitRow(names, row, separator)
	if slices.ContainsFunc(names, func(name string) bool { return !isVariable(name) }) {
		return nil
	}
	return names
}

// unitSeparator is what programs that write items put between fields that hold commas and blanks.
const unitSeparator = "\x1f"

// splitRow fills fields from a row, and gives the last one all that is left.
// Without a separator, a comma or blanks or both end a field.
func splitRow(fields []string, row, separator string) {
	last := len(fields) - 1
	if last > 0 && strings.Contains(row, unitSeparator) {
		separator = unitSeparator
	}
	for i := range last {
		if separator != "" {
			fields[i], row, _ = strings.Cut(row, separator)
			fields[i] = trim(fields[i])
			continue
		}
		end := strings.IndexAny(row, separators)
		if end < 0 {
			end = len(row)
		}
		fields[i], row = row[:end], trim(strings.TrimPrefix(trim(row[end:]), ","))
	}
	fields[last] = trim(row)
}
