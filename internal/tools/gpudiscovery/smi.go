package gpudiscovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A field is a column of nvidia-smi --query-gpu, and the property that comes of it.
type field struct {
	name, property string
	read           func(cell string) (expr string)
}

func quoted(text string) string { return classad.String(text).String() }

// scaled reads a number that a unit may follow.
func scaled(format string, factor float64) func(string) string {
	return func(cell string) string {
		digits, _, _ := strings.Cut(cell, " ")
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil || !(0 <= number && number < 1e15) {
			return ""
		}
		return fmt.Sprintf(format, number*factor)
	}
}

var whole = scaled("%.0f", 1)

func enabled(cell string) string { return strconv.FormatBool(cell == "Enabled") }

// busID drops the four more digits that nvidia-smi gives the domain than CUDA does.
func busID(cell string) string { return quoted(cell[max(len(cell)-len("0000:00:00.0"), 0):]) }

const migField = "mig.mode.current"

// fields returns what to ask for. The name goes last, since it may hold a comma.
func (o *options) fields() []field {
	fields := []field{{name: "index"}, {name: "uuid"}, {name: migField}}
	if !o.properties {
		return fields
	}
	fields = append(fields, field{"compute_cap", "Capability", scaled("%.1f", 1)}, field{"memory.total", "GlobalMemoryMb", whole},
		field{"pci.bus_id", "DevicePciBusId", busID}, field{"ecc.mode.current", "ECCEnabled", enabled}, field{"driver_version", "NvidiaDriver", quoted})
	if o.extra {
		fields = append(fields, field{"clocks.max.sm", "ClockMhz", scaled("%.2f", 1)})
	}
	if o.dynamic {
		fields = append(fields, field{"temperature.gpu", "DieTempC", whole}, field{"fan.speed", "FanSpeedPct", whole},
			field{"power.draw", "PowerUsage_mw", scaled("%.0f", 1000)},
			field{"ecc.errors.corrected.volatile.total", "EccErrorsSingleBit", whole}, field{"ecc.errors.uncorrected.volatile.total", "EccErrorsDoubleBit", whole})
	}
	return append(fields, field{"name", "DeviceName", quoted})
}

var unknownField = source.Pattern(`Field "([^"]+)" is not a valid field to query`)

// ask returns the machine's devices. With an error too, they are those that answered.
func (o *options) ask(ctx context.Context) ([]device, error) {
	if _, err := exec.LookPath("nvidia-smi"); err != nil {
		return nil, nil // then the machine has no driver
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.patience, fmt.Errorf("nvidia-smi did not answer within %v", o.patience))
	defer cancel()
	summary := make(chan string, 1)
	if o.properties {
		go func() {
			text, _ := smi(ctx) // without it, the devices lack two properties
			summary <- text
		}()
	} else {
		summary <- ""
	}
	fields, output, err := queryAll(ctx, o.fields())
	devices, divided, complaint := parseRows(output, fields)
	addCUDAVersion(devices, <-summary)
	switch {
	case strings.Contains(output, "No devices were found"):
		return nil, nil
	case err != nil && complaint != "":
		err = fmt.Errorf("%w: %.300s", err, complaint)
	case complaint != "" && (devices == nil || strings.Contains(complaint, "Unable to")):
		err = fmt.Errorf("nvidia-smi said: %.300s", complaint)
	}
	if divided != nil {
		list, listErr := smi(ctx, "-L")
		devices, err = withInstances(devices, divided, list), cmp.Or(err, listErr)
	}
	return devices, err
}

// queryAll leaves out the fields that the driver is too old for.
func queryAll(ctx context.Context, fields []field) (answered []field, output string, err error) {
	for {
		var names []string
		for _, f := range fields {
			names = append(names, f.name)
		}
		output, err = smi(ctx, "--query-gpu="+strings.Join(names, ","), "--format=csv,noheader,nounits")
		unknown := unknownField().FindStringSubmatch(output)
		if unknown == nil || !slices.Contains(names[2:], unknown[1]) {
			return fields, output, err
		}
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.name == unknown[1] })
	}
}

// smi returns all that nvidia-smi prints: it complains on either stream. One that hangs in the driver outlives a kill,
// so it is not waited for.
func smi(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "nvidia-smi", args...)
	command.Env, command.WaitDelay = append(command.Environ(), "LC_ALL=C"), time.Second
	var output []byte
	done := make(chan error, 1)
	go func() {
		var err error
		output, err = command.CombinedOutput()
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			return string(output), cmp.Or(context.Cause(ctx), fmt.Errorf("nvidia-smi failed with %w", err))
		}
		return string(output), nil
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(200 * time.Millisecond): // for the kill
	}
	return "", context.Cause(ctx)
}

// parseRows returns the devices, the UUIDs of those that are divided, and the first line that is no device.
func parseRows(output string, fields []field) (devices []device, divided []string, complaint string) {
	for line := range strings.Lines(output) {
		cells := strings.SplitN(line, ",", len(fields))
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		index, err := strconv.Atoi(cells[0])
		if err != nil || len(cells) < len(fields) || !soundUUID().MatchString(cells[1]) {
			complaint = cmp.Or(complaint, strings.TrimSpace(line))
			continue
		}
		d := device{index, cells[1], map[string]string{}}
		for i, f := range fields {
			// What a device cannot tell is [N/A], [Not Supported] or the like.
			switch cell := cells[i]; {
			case f.name == migField && cell == "Enabled":
				divided = append(divided, d.uuid)
			case f.property == "ECCEnabled" || f.read != nil && cell != "" && cell != "N/A" && cell[0] != '[':
				if expr := f.read(cell); expr != "" {
					d.properties[f.property] = expr
				}
			}
		}
		devices = append(devices, d)
	}
	return devices, divided, complaint
}

var (
	soundUUID   = source.Pattern(`^[\w/-]+$`)
	cudaVersion = source.Pattern(`CUDA (?:UMD )?Version\s*:\s*(\d{1,3})\.(\d{1,2})`)
	listedGPU   = source.Pattern(`^GPU \d+:.*\(UUID: (\S+)\)`)
	listedMIG   = source.Pattern(`^\s+MIG (\S*?(\d{1,6})gb\S*)\s+Device\s+\d+: \(UUID: ([\w/-]+)\)`)
)

// addCUDAVersion takes the newest CUDA that the driver supports from the heading of nvidia-smi's summary. No query gives it.
func addCUDAVersion(devices []device, summary string) {
	parts := cudaVersion().FindStringSubmatch(summary)
	if parts == nil {
		return
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	for _, d := range devices {
		d.properties["DriverVersion"], d.properties["MaxSupportedVersion"] = fmt.Sprintf("%d.%d", major, minor), strconv.Itoa(1000*major+10*minor)
	}
}

// withInstances puts in the place of each divided device its instances, as nvidia-smi -L lists them.
func withInstances(devices []device, divided []string, list string) (all []device) {
	instances, parent := map[string][][]string{}, ""
	for line := range strings.Lines(list) {
		if parts := listedGPU().FindStringSubmatch(line); parts != nil {
			parent = parts[1]
		} else if parts := listedMIG().FindStringSubmatch(line); parts != nil {
			instances[parent] = append(instances[parent], parts)
		}
	}
	for _, d := range devices {
		if !slices.Contains(divided, d.uuid) {
			all = append(all, d)
			continue
		}
		for _, parts := range instances[d.uuid] {
			instance := device{d.index, parts[3], maps.Clone(d.properties)}
			const usable = 0.95 * 1024 // MiB of each gigabyte in the profile's name
			instance.properties["GlobalMemoryMb"] = scaled("%.0f", usable)(parts[2])
			if name, named := strings.CutSuffix(d.properties["DeviceName"], `"`); named {
				instance.properties["DeviceName"] = name + quoted(" MIG " + parts[1])[1:]
			}
			all = append(all, instance)
		}
	}
	return all
}
