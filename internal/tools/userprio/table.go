package userprio

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// layout is the flags that shape the table.
type layout struct {
	fields                                      field
	since                                       time.Time
	everyone, flat, nested, groupsFirst, rollUp bool
}

// arrange returns the rows in the order of the table.
func (l *layout) arrange(groups, submitters []*row) (rows []*row) {
	switch {
	case l.fields&^groupFields == 0:
		return groups
	case l.nested:
		slices.SortStableFunc(groups, func(a, b *row) int { return cmp.Compare(a.order, b.order) })
		for _, g := range groups {
			rows = append(rows, g)
			for _, r := range submitters {
				if r.group != g {
					continue
				}
				if prefix := len(g.name) + 1; g.id > 0 && len(r.name) > prefix {
					r.label = r.name[prefix:]
				}
				r.label, rows = "  "+r.label, append(rows, r)
			}
		}
		return append(rows, slices.DeleteFunc(submitters, func(r *row) bool { return slices.Contains(groups, r.group) })...)
	case l.fields&^priorityFields == 0:
		return submitters
	}
	rows = slices.Concat(groups, submitters)
	if !l.groupsFirst {
		slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(a.Real("Priority"), b.Real("Priority")) })
	}
	return rows
}

func (l *layout) print(out *bufio.Writer, ads []*classad.Ad, picks func(*classad.Ad) bool) {
	now := time.Now()
	if len(ads) > 0 && job.Of(ads[0]).Int("LastUpdate") > 0 {
		now = time.Unix(job.Of(ads[0]).Int("LastUpdate"), 0)
	}
	groups, submitters := readRows(ads)
	if l.rollUp {
		rollUp(groups)
	}
	if l.since.IsZero() && !l.everyone {
		l.since = now.Add(-24 * time.Hour)
	}
	hidden := func(r *row) bool {
		return !picks(r.My.(*classad.Ad)) || !l.everyone && r.last < l.since.Unix() && r.inUse == 0 && r.Real("Requested") == 0
	}
	submitters = slices.DeleteFunc(submitters, hidden)
	l.fields = cmp.Or(l.fields, mostFields)
	if len(groups) <= 1 && !l.nested { // the root alone is not worth showing
		groups = nil
		if l.fields&mostFields == mostFields {
			l.fields &^= quotaFields
		}
	}
	l.nested = len(groups) > 0 && (l.nested || !l.flat && !l.groupsFirst && l.fields&^priorityFields != 0)
	groups = slices.DeleteFunc(groups, func(g *row) bool {
		return hidden(g) && !slices.ContainsFunc(submitters, func(r *row) bool { return r.group == g && l.nested })
	})
	if !slices.ContainsFunc(submitters, func(r *row) bool { return r.Real("Floor") > 0 }) {
		l.fields &^= floor
	}
	total := &row{label: fmt.Sprint("Number of users: ", len(submitters)), last: max(l.since.Unix(), 0)}
	for _, r := range submitters {
		total.inUse, total.seconds = total.inUse+r.inUse, total.seconds+r.seconds
	}
	l.write(out, now, l.arrange(groups, submitters), total)
}

func (l *layout) write(out *bufio.Writer, now time.Time, rows []*row, total *row) {
	shown := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return l.fields&c.field == 0 })
	upper, lower, width := "", "User Name", len(total.label)
	switch onlyGroups := l.fields&^groupFields == 0; {
	case l.nested && onlyGroups:
		upper, lower, width = "Group", "Name", width+2
	case l.nested:
		upper, lower, width = "Group", "  User Name", width+2
	case onlyGroups:
		lower = "Group Name"
	}
	for _, r := range rows {
		r.label = why.Printable(r.label)
		width = max(width, utf8.RuneCountInString(r.label))
	}
	line := func(label string, cell func(column) string) {
		fmt.Fprintf(out, "%-*s", width, label)
		for _, c := range shown {
			fmt.Fprintf(out, " %*s", c.width, cell(c))
		}
		fmt.Fprintln(out)
	}
	rule := func() {
		line(strings.Repeat("-", width), func(c column) string { return strings.Repeat("-", c.width) })
	}
	fmt.Fprintf(out, "Last Priority Update: %2d/%-2d %s\n", now.Month(), now.Day(), now.Format("15:04"))
	line(upper, func(c column) string { return fmt.Sprintf("%-*s", c.width, c.upper) })
	line(lower, func(c column) string { return fmt.Sprintf("%-*s", c.width, c.lower) })
	rule()
	for _, r := range rows {
		line(r.label, func(c column) string { return c.cell(r, now) })
	}
	rule()
	line(total.label, func(c column) string {
		switch c.field {
		case surplus:
			return "ByQuota"
		case inUse, totalUsage, last:
			return c.cell(total, now)
		case sinceLast:
			return c.cell(&row{last: total.last}, now)
		}
		return ""
	})
}
