package submit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Items is item data that a program has, in place of a list in the queue statement.
type Items struct {
	Variables []string
	Rows      [][]string // each has a field for each variable
}

// fill gives a statement the items.
func (items *Items) fill(s *statement) error {
	for i, name := range items.Variables {
		if !isVariable(name) {
			return fmt.Errorf("%s cannot be the name of an item's variable", quote(name))
		} else if slices.ContainsFunc(items.Variables[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			return fmt.Errorf("the items have two variables named %s, since letter case does not count", name)
		}
	}
	s.variables, s.separator, s.items = items.Variables, unitSeparator, make([]string, len(items.Rows))
	for i, row := range items.Rows {
		if at := slices.IndexFunc(row, func(field string) bool { return strings.ContainsAny(field, "\n\r\x00"+unitSeparator) }); at >= 0 {
			return fmt.Errorf("%s of item %d holds a line break, a NUL or a unit separator", items.Variables[at], i)
		}
		s.items[i] = strings.Join(row, unitSeparator)
	}
	return nil
}

// ItemsOf takes the values of macros, item by item. One that an item lacks is empty. Nil gives nil.
func ItemsOf(items []map[string]string) *Items {
	if items == nil {
		return nil
	}
	names := map[string]string{}
	for _, item := range items {
		maps.Copy(names, item)
	}
	if len(names) == 0 {
		names["Item"] = ""
	}
	table := &Items{Variables: slices.Sorted(maps.Keys(names))}
	for _, item := range items {
		row := make([]string, len(table.Variables))
		for i, name := range table.Variables {
			row[i] = item[name]
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
