package gpudiscovery

import (
	"bufio"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

const (
	rows = "0, GPU-11111111-aaaa, Enabled, 8.0, 40960, 00000000:07:00.0, Enabled, 550.54.15, NVIDIA A100-SXM4-40GB\r\n" +
		"Unable to determine the device handle for GPU1: 0000:0F:00.0: Unknown Error\n" +
		"2, GPU-22222222-bbbb, [N/A], 7.5, [Insufficient Permissions], 00000000:47:00.0, [N/A], 550.54.15, Card, with a comma\n"
	instances = "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-11111111-aaaa)\n" +
		"  MIG 1g.5gb      Device  0: (UUID: MIG-33333333-cccc)\n" +
		"GPU 2: Card, with a comma (UUID: GPU-22222222-bbbb)\n"
)

func printed(rows, list, summary string) (text, complaint string) {
	o := options{properties: true, copies: 1, prefix: "CUDA", tag: "GPUs"}
	devices, divided, complaint := parseRows(rows, o.fields())
	addCUDAVersion(devices, summary)
	var all strings.Builder
	out := bufio.NewWriter(&all)
	o.print(out, withInstances(devices, divided, list), nil)
	_ = out.Flush() // a builder does not fail
	return all.String(), complaint
}

func TestADividedADeadAndAReticentDevice(t *testing.T) {
	const want = `DetectedGPUs="MIG-33333333-cccc, GPU-22222222"
Common=[ DriverVersion=13.4; MaxSupportedVersion=13040; NvidiaDriver="550.54.15"; ]
MIG_33333333_cccc=[ id="MIG-33333333-cccc"; Capability=8.0; DeviceName="NVIDIA A100-SXM4-40GB MIG 1g.5gb"; DevicePciBusId="0000:07:00.0"; DeviceUuid="MIG-33333333-cccc"; ECCEnabled=true; GlobalMemoryMb=4864; ]
GPU_22222222=[ id="GPU-22222222"; Capability=7.5; DeviceName="Card, with a comma"; DevicePciBusId="0000:47:00.0"; DeviceUuid="22222222-bbbb"; ECCEnabled=false; ]
`
	got, complaint := printed(rows, instances, "| NVIDIA-SMI 615.71.09    KMD Version: 615.71.09     CUDA UMD Version: 13.4     |")
	if got != want || !strings.HasPrefix(complaint, "Unable to") {
		t.Errorf("the output is\n%s\nand the complaint %q", got, complaint)
	}
}

func FuzzParseRows(f *testing.F) {
	f.Add(rows, instances, "CUDA Version: 12.4")
	f.Fuzz(func(t *testing.T, rows, list, summary string) {
		text, _ := printed(rows, list, summary)
		for line := range strings.Lines(text) {
			_, value, _ := strings.Cut(line, "=")
			if _, err := classad.Parse(value); err != nil {
				t.Errorf("%q: %v", line, err)
			}
		}
	})
}
