package gpudiscovery

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// models are numbered as in HTCondor's manual, so that a configuration can be tried on either.
var models = []struct {
	name, capability string
	memoryMB         int
	ecc              bool
}{
	{"GeForce GT 330", "1.2", 1024, false},
	{"GeForce GTX 480", "2.0", 1536, false},
	{"Tesla V100-PCIE-16GB", "7.0", 24220, true},
	{"TITAN RTX", "7.5", 24220, false},
	{"A100-SXM4-40GB", "8.0", 40536, true},
}

// simulate takes pairs of a model and a count. The last count may be left out.
func (o *options) simulate(use cli.Use) error {
	const most = 16
	o.simulated = []device{}
	numbers := append(strings.Split(cmp.Or(use.Options, "0"), ","), "1")
	for ; len(numbers) >= 2; numbers = numbers[2:] {
		kind, kindErr := strconv.Atoi(numbers[0])
		count, countErr := strconv.Atoi(numbers[1])
		if cmp.Or(kindErr, countErr) != nil || kind < 0 || kind >= len(models) || count < 0 || count > most-len(o.simulated) {
			return fmt.Errorf("%q is not pairs of a model from 0 to %d and a count, with at most %d devices", use.Options, len(models)-1, most)
		}
		for range count {
			i, model := len(o.simulated), models[kind]
			o.simulated = append(o.simulated, device{i, fmt.Sprintf("GPU-%x%x223334-4445-5667-899a-abbccddeeff0", (10+i)%16, i), map[string]string{
				"DeviceName": quoted(model.name), "Capability": model.capability, "GlobalMemoryMb": strconv.Itoa(model.memoryMB),
				"ECCEnabled": strconv.FormatBool(model.ecc), "DevicePciBusId": quoted(fmt.Sprintf("0000:%X:00.0", 0x40+i)),
			}})
		}
	}
	return nil
}
