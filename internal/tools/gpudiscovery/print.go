package gpudiscovery

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/match"
)

// ids names the devices. CUDA takes the start of a whole device's UUID only if no other has it, and never of an instance's.
func (o *options) ids(devices []device) (ids []string) {
	for _, d := range devices {
		short := d.uuid[:min(len(d.uuid), len("GPU-01234567"))]
		shared := slices.ContainsFunc(devices, func(other device) bool { return other.uuid != d.uuid && strings.HasPrefix(other.uuid, short) })
		switch instance := strings.HasPrefix(d.uuid, "MIG-"); {
		case o.naming == byIndex && !instance:
			ids = append(ids, o.prefix+strconv.Itoa(d.index))
		case o.naming == byUUID || instance || shared:
			ids = append(ids, d.uuid)
		default:
			ids = append(ids, short)
		}
	}
	return ids
}

// print also says what the trouble was, if some devices may be missing.
func (o *options) print(out *bufio.Writer, devices []device, trouble error) {
	ids := o.ids(devices)
	listed := slices.Repeat(ids, o.copies)
	for i := range listed {
		if o.packed {
			listed[i] = ids[i/o.copies]
		}
	}
	switch list := strings.Join(listed, ", "); {
	case o.cron:
	case list == "":
		fmt.Fprintf(out, "Detected%s=0\n", o.tag)
	case o.config:
		fmt.Fprintf(out, "Detected%s=%s\n", o.tag, list)
	default:
		fmt.Fprintf(out, "Detected%s=%s\n", o.tag, quoted(list))
	}
	if o.config {
		fmt.Fprintf(out, "NUM_DETECTED_%s=%d\n", o.tag, len(listed))
	}
	if trouble != nil {
		fmt.Fprintf(out, "%s%s=%s\n", o.tag, match.ProblemSuffix, quoted(strings.NewReplacer(`"`, "'", `\`, "/").Replace(trouble.Error())))
	}
	if o.properties && len(devices) > 0 {
		o.printProperties(out, devices, ids)
	}
}

func (o *options) printProperties(out *bufio.Writer, devices []device, ids []string) {
	for _, d := range devices {
		d.properties["DeviceUuid"] = quoted(strings.TrimPrefix(d.uuid, "GPU-"))
		if mb, err := strconv.Atoi(d.properties["GlobalMemoryMb"]); err == nil && o.divide {
			d.properties["DeviceMemoryMb"], d.properties["GlobalMemoryMb"] = strconv.Itoa(mb), strconv.Itoa(mb/o.copies)
		}
	}
	common := maps.Clone(devices[0].properties)
	maps.DeleteFunc(common, func(name, expr string) bool {
		return o.mixed || slices.ContainsFunc(devices, func(d device) bool { return d.properties[name] != expr })
	})
	switch {
	case o.flat:
		printEach(out, common, o.prefix+"%s=%s\n")
	case len(common) > 0:
		fmt.Fprint(out, "Common=[ ")
		printEach(out, common, "%s=%s; ")
		fmt.Fprint(out, "]\n")
	}
	for i, d := range devices {
		maps.DeleteFunc(d.properties, func(name, _ string) bool { return common[name] != "" })
		if o.flat {
			printEach(out, d.properties, match.AsName(ids[i])+"%s=%s\n")
			continue
		}
		fmt.Fprintf(out, "%s=[ id=%s; ", match.AsName(ids[i]), quoted(ids[i]))
		printEach(out, d.properties, "%s=%s; ")
		fmt.Fprint(out, "]\n")
	}
}

func printEach(out *bufio.Writer, properties map[string]string, format string) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(out, format, name, properties[name])
	}
}
