package status

import (
	"bufio"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// gpuNames lists the models of a slot's GPUs; where they are unlike, of those that are free.
const gpuNames = "(isString(GPUs_DeviceName ?: CUDADeviceName) ? { GPUs_DeviceName ?: CUDADeviceName } : evalInEachContext(DeviceName, AvailableGPUs))"

// newGPUMachines returns the table of -gpus -compact.
func newGPUMachines(out *bufio.Writer, style report.Style, appended []layout) *machines {
	return machinesIn(out, style, appended,
		fold("Machine", first, report.Any, machineColumn{Heading: "Machine", Width: 12, Grow: true}),
		fold(report.ShortPlatform, first, report.Text, machineColumn{Heading: "Platform", Grow: true}),
		fold("1 + (NumDynamicSlots ?: 0)", sum, report.Integer, right("Slots")),
		fold(`State == "Unclaimed" ? GPUs : 0`, sum, report.Integer, right("FreGPU")),
		fold("TotalSlotGPUs", sum, report.Integer, right("TotGPUs")),
		across("Capability", right("Capability"), span(report.Fixed(1), 1, "")),
		across("GlobalMemoryMb", right("GPUsMemory"), span(report.Fixed(1), 1024, " GB")),
		across("DeviceName", machineColumn{Heading: "DeviceNames", Grow: true}, func(dst []byte, values []classad.Value) []byte {
			return append(dst, strings.Join(slices.Compact(slices.Sorted(slices.Values(texts(classad.List(values...))))), ",")...)
		}),
	)
}

// across returns the column whose cells are made from one property of all a machine's GPUs.
func across(property string, column machineColumn, render func([]byte, []classad.Value) []byte) machineColumn {
	column.Missing, column.Needs = "_", []string{"AssignedGPUs", "AvailableGPUs"}
	column.Cell = func(dst []byte, slots machine) ([]byte, bool) {
		var values []classad.Value
		for _, slot := range slots {
			for id := range job.NamesIn(job.Of(slot).Text("AssignedGPUs")) {
				if value := match.Properties(slot, "GPUs", id).Eval(property); !value.IsUndefined() {
					values = append(values, value)
				}
			}
		}
		if values == nil {
			return dst, false
		}
		return render(dst, values), true
	}
	return column
}

// span renders the least of some numbers, and the greatest if that is another.
func span(render report.Render, unit float64, suffix string) func([]byte, []classad.Value) []byte {
	return func(dst []byte, values []classad.Value) []byte {
		numbers := make([]float64, len(values))
		for i, value := range values {
			numbers[i], _ = value.AsReal()
		}
		if dst, _ = render(dst, classad.Real(slices.Min(numbers)/unit)); slices.Max(numbers) > slices.Min(numbers) {
			dst, _ = render(append(dst, " to "...), classad.Real(slices.Max(numbers)/unit))
		}
		return append(dst, suffix...)
	}
}
