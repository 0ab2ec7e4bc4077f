package eventlog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// The table of resources that ends a run is written and read here, as text and as attributes.

const resourcesTitle = "Partitionable Resources"

// appendResources lays out the table. Readers find its cells by the positions of the headings.
func appendResources(b []byte, rows []Resource) []byte {
	if len(rows) == 0 {
		return b
	}
	const indent = "   "
	nameWidth := len(resourcesTitle)
	columns := [...]column{{heading: "Usage", width: 8}, {heading: "Request", width: 8}, {heading: "Allocated", width: 9}}
	for _, row := range rows {
		nameWidth = max(nameWidth, len(indent)+len(row.Name))
		for i, cell := range row.numbers() {
			columns[i].fit(cell)
		}
	}
	b = append(appendSpaces(append(b, "\t"+resourcesTitle...), nameWidth-len(resourcesTitle)), " :"...)
	for _, c := range columns {
		b = append(appendSpaces(b, 1+c.width-len(c.heading)), c.heading...)
	}
	b = append(b, ' ')
	if slices.ContainsFunc(rows, func(r Resource) bool { return r.Assigned != "" }) {
		b = append(b, "Assigned"...)
	}
	b = append(b, '\n')
	for _, row := range rows {
		b = appendClean(append(b, "\t"+indent...), row.Name)
		b = append(appendSpaces(b, nameWidth-len(indent)-len(row.Name)), " :"...)
		for i, cell := range row.numbers() {
			b = columns[i].appendCell(b, cell)
		}
		b = appendLine(b, " ", row.Assigned)
	}
	return b
}

func (r Resource) numbers() [3]string { return [...]string{r.Usage, r.Request, r.Allocated} }

// A column holds numbers, lined up on the decimal point.
type column struct {
	heading         string
	width           int
	whole, fraction int // the widest of each part; the point counts with the fraction
}

func (c *column) fit(cell string) {
	whole := wholeDigits(cell)
	c.whole, c.fraction = max(c.whole, whole), max(c.fraction, len(cell)-whole)
	c.width = max(c.width, c.whole+c.fraction)
}

func (c column) appendCell(b []byte, cell string) []byte {
	after := c.fraction - (len(cell) - wholeDigits(cell))
	return appendSpaces(appendClean(appendSpaces(b, 1+c.width-len(cell)-after), cell), after)
}

func wholeDigits(number string) int {
	whole, _, _ := strings.Cut(number, ".")
	return len(whole)
}

// resources takes the table. A cell may be blank, so each is cut out at the end of its heading.
func (l *lines) resources() []Resource {
	if !strings.HasPrefix(l.peek(), resourcesTitle) {
		return nil
	}
	_, headings, _ := strings.Cut(l.next(), " :")
	var ends []int
	for _, heading := range [...]string{"Usage", "Request", "Allocated"} {
		if i := strings.Index(headings, heading); i >= 0 {
			ends = append(ends, i+len(heading))
		}
	}
	slices.Sort(ends)
	var rows []Resource
	for strings.Contains(l.peek(), " :") {
		name, rest, _ := strings.Cut(l.next(), " :")
		var cells [3]string
		from := 0
		for i, end := range ends {
			end = min(end, len(rest))
			cells[i], from = strings.TrimSpace(rest[from:end]), end
		}
		rows = append(rows, Resource{strings.TrimSpace(name), cells[0], cells[1], cells[2], strings.TrimSpace(rest[from:])})
	}
	return rows
}

func (f fields) resources(rows []Resource) {
	for _, row := range rows {
		name, _, _ := strings.Cut(row.Name, " ")
		f.expr(name+"Usage", row.Usage)
		f.expr("Request"+name, row.Request)
		f.expr(name, row.Allocated)
		f.expr("Assigned"+name, row.Assigned)
	}
}

// resources gathers the table from attributes such as CpusUsage, RequestCpus, Cpus and AssignedCpus.
func (v values) resources() (rows []Resource) {
	names := map[string]bool{}
	for attribute := range v.All() {
		name := strings.TrimSuffix(strings.TrimPrefix(attribute, "Request"), "Usage")
		if v.cell(attribute) != "" && !slices.Contains(otherNumbers[:], name) && !strings.HasSuffix(name, "Bytes") {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		row := Resource{Name: name + unitOf(name), Usage: v.cell(name + "Usage"), Request: v.cell("Request" + name), Allocated: v.cell(name)}
		if assigned := v.Get("Assigned" + name); assigned != nil {
			row.Assigned = assigned.OldString()
		}
		rows = append(rows, row)
	}
	return rows
}

// otherNumbers are those in the ad of a job's end that are no resources, apart from the counts of bytes.
var otherNumbers = [...]string{"Cluster", "Proc", "Subproc", "Node", "EventTypeNumber", "ReturnValue", "TerminatedBySignal"}

func unitOf(resource string) string {
	switch resource {
	case "Disk":
		return " (KB)"
	case "Memory":
		return " (MB)"
	case "TimeExecute", "TimeSlotBusy":
		return " (s)"
	}
	return ""
}

func (v values) cell(name string) string {
	value := v.Eval(name)
	if value.Kind() == classad.IntKind {
		return value.String()
	}
	if n, _ := value.AsReal(); value.Kind() == classad.RealKind {
		return strconv.FormatFloat(n, 'f', 2, 64)
	}
	return ""
}
