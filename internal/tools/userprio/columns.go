package userprio

import (
	"fmt"
	"strings"
	"time"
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
