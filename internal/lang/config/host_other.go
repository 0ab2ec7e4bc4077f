//go:build !linux

package config

import (
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

func memoryBytes() uint64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return memory.Total
}

// countCores returns the number of physical cores, or 0 if it is unknown.
func countCores() int {
	count, _ := cpu.Counts(false)
	return count
}
