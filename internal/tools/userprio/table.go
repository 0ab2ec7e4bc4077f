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

// A field is a set of columns.
type field uint32

const (
	effectiveQuota field = 1 << iota
	configQuota
	surplus
	subtreeQuota
	sortKey
	order
	groupID
	priority
	realPriority
	factor
	inUse
	totalUsage
	began
	last
	sinceLast
	requested
	floor
	ceiling

	quotaFields    = effectiveQuota | configQuota | surplus | subtreeQuota | requested
	priorityFields = priority | realPriority | factor
	usageFields    = inUse | totalUsage | began | last
	mostFields     = configQuota | surplus | priority | factor | inUse | totalUsage | sinceLast | requested | floor | ceiling
	allFields      = quotaFields | priorityFields | usageFields | mostFields
	groupFields    = quotaFields | sortKey
)

// layout is the flags that shape the table.
type layout struct {
	fields                                      field
	since                                       time.Time
	everyone, flat, nested, groupsFirst, rollUp bool
}

// A row is one account.
type row struct {
	job.Attributes
	name, label string
	isGroup     bool
	group       *row // the one that it is in, or is
	id, order   int  // of a group

	inUse, seconds float64
	began, last    int64
}

// A column is laid out as HTCondor's, since scripts read them.
type column struct {
	field
	width        int
	upper, lower string
	cell         func(r *row, now time.Time) string
}

func number(attribute string) func(*row, time.Time) string {
	return func(r *row, _ time.Time) string {
		if value, ok := r.Value(attribute).AsReal(); ok {
			return decimals(value)
		}
		return ""
	}
}

// decimals keeps a nice user's priority within its column.
func decimals(value float64) string {
	if value >= 1e9 {
		return fmt.Sprintf("%.4g", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func bound(attribute string, none float64) func(*row, time.Time) string {
	return func(r *row, now time.Time) string {
		if r.Real(attribute) == none {
			return ""
		}
		return number(attribute)(r, now)
	}
}

func date(unix int64) string {
	if unix <= 0 {
		return ""
	}
	at := time.Unix(unix, 0)
	return fmt.Sprintf("%2d/%02d/%s", at.Month(), at.Day(), at.Format("2006 15:04"))
}

func daysAndMinutes(span time.Duration) string {
	minutes := int(span.Minutes())
	return fmt.Sprintf("%d+%02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)
}

func (r *row) ofGroup(text string) string {
	if !r.isGroup {
		return ""
	}
	return text
}

var columns = []column{
	{effectiveQuota, 9, "Effective", "  Quota", number("EffectiveQuota")},
	{configQuota, 9, " Config", "  Quota", number("ConfigQuota")},
	{surplus, 7, "  Use", "Surplus", func(r *row, _ time.Time) string {
		if r.group == r && r.id == 0 {
			return "yes    "
		}
		return fmt.Sprintf("%-7s", map[string]string{"no": "no", "byquota": "ByQuota", "regroup": "Regroup"}[r.Text("SurplusPolicy")])
	}},
	{subtreeQuota, 9, " Subtree", "  Quota", number("SubtreeQuota")},
	{sortKey, 9, "  Group", "Sort Key", number("GroupSortKey")},
	{order, 9, "  Group", "  Order", func(r *row, _ time.Time) string { return decimals(float64(r.group.order)) }},
	{groupID, 5, "Group", " Id", func(r *row, _ time.Time) string { return strings.TrimPrefix(fmt.Sprint(r.group.id), "0") }},
	{priority, 12, " Effective", "  Priority", func(r *row, _ time.Time) string {
		if r.isGroup {
			return ""
		}
		return decimals(r.Real("Priority"))
	}},
	{realPriority, 8, "  Real", "Priority", func(r *row, _ time.Time) string {
		if factor := r.Real("PriorityFactor"); factor > 0 {
			return decimals(r.Real("Priority") / factor)
		}
		return ""
	}},
	{factor, 9, "Priority", " Factor", bound("PriorityFactor", 0)},
	{inUse, 6, "Wghted", "In Use", func(r *row, _ time.Time) string { return fmt.Sprintf("%.0f", r.inUse) }},
	{totalUsage, 12, "Total Usage", "(wghted-hrs)", func(r *row, _ time.Time) string { return decimals(r.seconds / 3600) }},
	{began, 16, "     Usage", "   Start Time", func(r *row, _ time.Time) string { return date(r.began) }},
	{last, 16, "      Last", "   Usage Time", func(r *row, _ time.Time) string { return date(r.last) }},
	{sinceLast, 10, "Time Since", "Last Usage", func(r *row, now time.Time) string {
		switch {
		case r.last <= 0:
			return ""
		case r.last >= now.Unix() || r.inUse > 0:
			return "<now>"
		}
		return daysAndMinutes(now.Sub(time.Unix(r.last, 0)))
	}},
	{requested, 10, " Weighted", "Requested", func(r *row, _ time.Time) string { return r.ofGroup(fmt.Sprintf("%.0f", r.Real("Requested"))) }},
	{floor, 9, "Submitter", "  Floor", bound("Floor", 0)},
	{ceiling, 9, "Submitter", " Ceiling", bound("Ceiling", -1)},
}

const rootGroup = "<none>"

// readRows gives each row its group. The groups are numbered from the root down, and ordered by how little of their quotas they use.
func readRows(ads []*classad.Ad) (groups, submitters []*row) {
	byName := map[string]*row{}
	for _, ad := range ads {
		has := job.Of(ad)
		r := &row{
			Attributes: has, name: has.Text("Name"), label: has.Text("Name"), isGroup: has.Bool("IsAccountingGroup", false),
			inUse: has.Real("WeightedResourcesUsed"), seconds: has.Real("WeightedAccumulatedUsage"), began: has.Int("BeginUsageTime"), last: has.Int("LastUsageTime"),
		}
		if r.isGroup {
			r.group, groups, byName[strings.ToLower(r.name)] = r, append(groups, r), r
		} else {
			submitters = append(submitters, r)
		}
	}
	depth := func(r *row) int {
		if r.name == rootGroup {
			return -1
		}
		return strings.Count(r.name, ".")
	}
	slices.SortFunc(groups, func(a, b *row) int { return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.name, b.name)) })
	for i, g := range groups {
		if g.name != rootGroup {
			g.id = max(i, 1)
		}
	}
	for i, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b *row) int { return cmp.Compare(a.Real("GroupSortKey"), b.Real("GroupSortKey")) }) {
		g.order = i + 1
	}
	for _, r := range submitters {
		r.group = cmp.Or(byName[strings.ToLower(r.Text("AccountingGroup"))], byName[rootGroup], &row{})
	}
	slices.SortFunc(submitters, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.Real("Priority"), b.Real("Priority")), cmp.Compare(a.name, b.name))
	})
	return groups, submitters
}

// rollUp adds each group's usage to its parent's. The groups come from the root down.
func rollUp(groups []*row) {
	for at, g := range slices.Backward(groups) {
		if parent := slices.IndexFunc(groups[:at], func(p *row) bool { return p.name == g.Text("AccountingGroup") }); parent >= 0 {
			p := groups[parent]
			p.inUse, p.seconds, p.last = p.inUse+g.inUse, p.seconds+g.seconds, max(p.last, g.last)
			p.began = min(cmp.Or(p.began, g.began), cmp.Or(g.began, p.began))
		}
	}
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
				if prefix := len(g.name) + 1; r.group == g {
					if rows = append(rows, r); g.id > 0 && len(r.name) > prefix {
						r.label = r.name[prefix:]
					}
					r.label = "  " + r.label
				}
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
	if l.fields = cmp.Or(l.fields, mostFields); len(groups) <= 1 && !l.nested {
		if groups = nil; l.fields&mostFields == mostFields {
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
