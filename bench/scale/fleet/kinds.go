package fleet

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// commonAd is what a real startd with the default configuration says of itself, less what describe adds.
//
//go:embed machine.ad
var commonAd string

// Kinds is how many models of machine there are. They differ in memory, system and processor.
const Kinds = 36

// MemoryPerCore is the least that any machine has, in MiB.
const MemoryPerCore = 4096

func describe(number int, member trust.Member, plan Plan, now time.Time) job.Packed {
	kind, cores := int64(number%Kinds), int64(plan.Cores)
	memory, system := cores*MemoryPerCore*(1+kind%4), 11+kind/4%3
	diskKB := cores*(20<<20) + int64(number)*7919
	var ad job.Changes
	ad.Text("Name", "slot1@"+member.Name)
	ad.Text("Machine", member.Name)
	ad.Text("UtsnameNodename", member.Name)
	ad.Text("UidDomain", member.UIDDomain)
	ad.Text("FileSystemDomain", plan.FileSystem)
	for _, name := range []string{"MyAddress", "StartdIpAddr"} {
		ad.Text(name, fmt.Sprintf("<127.0.0.1:0?alias=%s&noUDP&sock=startd>", member.Name))
	}
	ad.Text("CondorVersion", version.Condor())
	ad.Text("CondorPlatform", version.Platform())
	ad.Text("Arch", plan.Arch)
	ad.Text("OpSysAndVer", fmt.Sprint("Debian", system))
	ad.Text("OpSysLongName", fmt.Sprint("Debian GNU/Linux ", system))
	ad.Int("OpSysMajorVer", system)
	ad.Int("OpSysVer", 100*system)
	ad.Int("CpuGeneration", 1+kind/12)
	ad.Real("TotalCpus", float64(cores))
	for _, prefix := range []string{"", "TotalSlot", "Detected"} {
		ad.Int(prefix+"Cpus", cores)
		ad.Int(prefix+"Memory", memory)
	}
	ad.Int("TotalMemory", memory)
	for _, name := range []string{"Disk", "TotalDisk", "TotalSlotDisk"} {
		ad.Int(name, diskKB)
	}
	for _, name := range []string{
		"DaemonStartTime", "DaemonLastReconfigTime", "MyCurrentTime",
		"ExpectedMachineGracefulDrainingCompletion", "ExpectedMachineQuickDrainingCompletion",
	} {
		ad.Int(name, now.Unix())
	}
	return job.Packed(commonAd).With(&ad)
}
