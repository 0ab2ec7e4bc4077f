package submit

import (
	"maps"
	"slices"
)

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
