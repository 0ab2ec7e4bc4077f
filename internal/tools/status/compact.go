package status

import (
	"bufio"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A family reads a slot together with the dynamic slots carved from it.
type family struct{ state, activity, cpus, childStates, childActivities report.Attr }

func newFamily(needs *report.Attrs) family {
	return family{needs.Add("State"), needs.Add("Activity"), needs.Add("Cpus"), needs.Add("ChildState"), needs.Add("ChildActivity")}
}

// members leaves out a parent that has no cores left.
func (f family) members(ad *classad.Ad) (states, activities []string) {
	states, activities = texts(f.childStates.Value(ad)), texts(f.childActivities.Value(ad))
	if states == nil || f.cpus.Int(ad) > 0 {
		return append(states, f.state.Text(ad)), append(activities, f.activity.Text(ad))
	}
	return states, activities
}

func texts(list classad.Value) (all []string) {
	values, _ := list.AsList()
	for _, v := range values {
		text, _ := v.AsString()
		all = append(all, text)
	}
	return all
}

// A machine is its slots, apart from the dynamic ones.
type machine []*classad.Ad

type machineColumn = report.Column[machine]

func right(heading string) machineColumn {
	return machineColumn{Heading: heading, Right: true, Grow: true}
}

// machines folds slots into the rows of -compact.
type machines struct {
	table  *report.Table[machine]
	name   report.Attr
	rows   []machine
	byName map[string]int
}

func newMachines(out *bufio.Writer, style report.Style, appended []layout) *machines {
	const taken = `State == "Claimed" || State == "Matched" || State == "Preempting"`
	rate, largest := right("Jobs/Min"), right("MaxSlotGb")
	rate.Missing, largest.Missing = "_", "*"
	return machinesIn(out, style, appended,
		fold("Machine", first, report.Any, machineColumn{Heading: "Machine", Width: 12, Grow: true}),
		fold(report.ShortPlatform, first, report.Text, machineColumn{Heading: "Platform", Grow: true}),
		slotCount(right("Slots")),
		fold("TotalSlotCpus", first, report.Integer, right("Cpus")),
		fold("TotalSlotGPUs", first, report.Integer, right("Gpus")),
		fold("TotalSlotMemory / 1024.0", first, report.Fixed(2), right(" TotalGb")),
		fold(taken+" ? 0 : Cpus", sum, report.Integer, right("FreCpu")),
		fold(taken+" ? 0 : Memory / 1024.0", sum, report.Fixed(2), right(" FreeGb ")),
		fold("TotalLoadAvg / TotalCpus", first, report.Fixed(2), right("CpuLoad")),
		stateLetters(),
		fold("RecentJobStarts / 20.0", sum, report.Fixed(2), rate),
		fold("(PartitionableSlot =?= true ? max(ChildMemory) : Memory) / 1024.0", greatest, report.Fixed(2), largest),
	)
}

func machinesIn(out *bufio.Writer, style report.Style, appended []layout, columns ...machineColumn) *machines {
	for _, c := range appended {
		columns = append(columns, machineColumn{
			Heading: c.Heading, Grow: true, Needs: c.Needs,
			Cell: func(dst []byte, slots machine) ([]byte, bool) { return c.Cell(dst, slots[0]) },
		})
	}
	return &machines{table: report.NewTable(out, style, columns...), name: report.AttrOf("Machine"), byName: map[string]int{}}
}

func (m *machines) Needs() []string { return m.table.Needs() }

func (m *machines) Add(ad *classad.Ad) {
	name := m.name.Text(ad)
	row, ok := m.byName[name]
	if !ok {
		row, m.byName[name], m.rows = len(m.rows), len(m.rows), append(m.rows, nil)
	}
	m.rows[row] = append(m.rows[row], ad)
}

func (m *machines) Close() error {
	for _, row := range m.rows {
		m.table.Add(row)
	}
	return m.table.Close()
}

// fold returns the column with cells that combine an expression's values over a machine's slots.
func fold(text string, combine func(a, b float64) float64, render report.Render, column machineColumn) machineColumn {
	expr := classad.MustParse(text)
	column.Needs = report.Mentions(expr)
	column.Cell = func(dst []byte, slots machine) ([]byte, bool) {
		all := classad.Eval(expr, slots[0])
		for _, slot := range slots[1:] {
			next := classad.Eval(expr, slot)
			a, hasA := all.AsReal()
			b, hasB := next.AsReal()
			switch {
			case hasA && hasB:
				all = classad.Real(combine(a, b))
			case hasB:
				all = next
			}
		}
		return render(dst, all)
	}
	return column
}

// slotCount marks with an S a machine whose first slot is static. One such slot alone has just the letter.
func slotCount(column machineColumn) machineColumn {
	column = fold("NumDynamicSlots ?: 1", sum, report.Integer, column)
	count, static := column.Cell, classad.MustParse(`SlotType =?= "Static"`)
	column.Needs = append(column.Needs, report.Mentions(static)...)
	column.Cell = func(dst []byte, slots machine) (_ []byte, ok bool) {
		mark := byte(' ')
		if classad.Eval(static, slots[0]).IsTrue() {
			if mark = 'S'; len(slots) == 1 {
				return append(dst, mark), true
			}
		}
		dst, ok = count(dst, slots)
		return append(dst, mark), ok
	}
	return column
}

func first(a, _ float64) float64    { return a }
func sum(a, b float64) float64      { return a + b }
func greatest(a, b float64) float64 { return max(a, b) }

// stateLetters returns the ST column: a letter each for the state and the activity, or "*" where slots differ.
func stateLetters() machineColumn {
	var needs report.Attrs
	f := newFamily(&needs)
	return machineColumn{Heading: "ST", Width: 2, Needs: needs, Cell: func(dst []byte, slots machine) ([]byte, bool) {
		var states, activities []string
		for _, slot := range slots {
			s, a := f.members(slot)
			states, activities = append(states, s...), append(activities, a...)
		}
		return append(dst, letter(states), letter(activities)|lowerCase), true
	}}
}

// lowerCase is the bit that a small ASCII letter has. So have the space and the asterisk.
const lowerCase = 0x20

func letter(words []string) byte {
	switch words = slices.Compact(words); {
	case len(words) > 1:
		return '*'
	case len(words) == 0:
		return ' '
	}
	return report.StateLetter(words[0])
}

// firstOfMachine is what -compact does to the user's own format: it passes one slot of each machine.
type firstOfMachine struct {
	report.Printer
	machine report.Attr
	seen    map[string]bool
}

func (f *firstOfMachine) Needs() []string { return report.NeedsWith(f.Printer, f.machine.Spelling) }

func (f *firstOfMachine) Add(ad *classad.Ad) {
	if name := f.machine.Text(ad); !f.seen[name] {
		f.seen[name] = true
		f.Printer.Add(ad)
	}
}
