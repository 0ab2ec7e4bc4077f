package tracking

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Where there is no /proc, no process is found to be asked about either.

func residentOf(pid int) resident {
	status := procFile(pid, "status")
	own, _ := kilobytes(status, "RssAnon:", "RssShmem:", "VmSwap:")
	mapped, _ := kilobytes(status, "RssFile:")
	return resident{ownKB: own, mappedKB: mapped}
}

// proportionalKB is unknown before Linux 5.3, and for a process that may not be inspected.
func proportionalKB(pid int) (kb int64, known bool) {
	return kilobytes(procFile(pid, "smaps_rollup"), "Pss_Anon:", "Pss_Shmem:", "SwapPss:")
}

func procFile(pid int, name string) string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // a process that has ended uses nothing
	return string(text)
}

// kilobytes adds up the lines with these labels, and reports whether all were there.
func kilobytes(text string, labels ...string) (total int64, complete bool) {
	found := 0
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 && slices.Contains(labels, fields[0]) {
			kb, _ := strconv.ParseInt(fields[1], 10, 64) // the kernel writes nothing else there
			total, found = total+kb, found+1
		}
	}
	return total, found == len(labels)
}
