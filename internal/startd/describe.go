package startd

import (
	"context"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// What a slot's ad takes from the configuration: attribute, then knob.
var (
	textKnobs = [][2]string{
		{"FileSystemDomain", "FILESYSTEM_DOMAIN"},
		{"Arch", "ARCH"}, {"OpSys", "OPSYS"}, {"OpSysLegacy", "OPSYSLEGACY"}, {"OpSysName", "OPSYSNAME"},
		{"OpSysShortName", "OPSYSSHORTNAME"}, {"OpSysLongName", "OPSYSLONGNAME"}, {"OpSysAndVer", "OPSYSANDVER"},
		{"UtsnameMachine", "UTSNAME_MACHINE"}, {"UtsnameNodename", "UTSNAME_NODENAME"},
		{"UtsnameRelease", "UTSNAME_RELEASE"}, {"UtsnameSysname", "UTSNAME_SYSNAME"},
	}
	expressionKnobs = [][2]string{
		{"OpSysVer", "OPSYSVER"}, {"OpSysMajorVer", "OPSYSMAJORVER"},
		{"DetectedCpus", "DETECTED_CPUS"}, {"DetectedMemory", "DETECTED_MEMORY"},
		{"Start", "START"}, {"Rank", "RANK"}, {"SlotWeight", "SLOT_WEIGHT"},
		{"MachineMaxVacateTime", "MachineMaxVacateTime"}, {"MaxJobRetirementTime", "MaxJobRetirementTime"},
	}
)

const fixedAttributes = `MyType = "Machine"
TargetType = "Job"
SlotID = 1
SlotTypeID = 0
SlotType = "Partitionable"
PartitionableSlot = true
State = "Unclaimed"
Activity = "Idle"
Rank = 0.0
CurrentRank = 0.0
RetirementTimeRemaining = 0
AcceptedWhileDraining = false
HasFileTransfer = true
HasPerFileEncryption = true
HasReconnect = true
HasSelfCheckpointTransfers = true
HasJobDeferral = true
GPUs = 0
TotalGPUs = 0
TotalSlotGPUs = 0
MachineResources = "Cpus Memory Disk"
Requirements = START && WithinResourceLimits
WithinResourceLimits = MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && MY.Memory > 0 && TARGET.RequestMemory <= MY.Memory && MY.Disk > 0 && TARGET.RequestDisk <= MY.Disk
`

// baseAd returns what any machine says of itself, as one partitionable slot.
func (k *knobs) baseAd(env daemon.Env, name string, has match.Resources) job.Packed {
	var ad job.Changes
	ad.Text("Name", "slot1@"+name)
	ad.Text("Machine", env.Host)
	ad.Text("UidDomain", env.UIDDomain)
	ad.Text("MyAddress", env.Address(layout.Startd))
	ad.Text("StartdIpAddr", env.Address(layout.Startd))
	ad.Text("CondorVersion", version.Condor())
	ad.Text("CondorPlatform", version.Platform())
	cpus, memory := has.Cpus, has.Memory
	ad.Real("TotalCpus", float64(cpus))
	ad.Int("TotalMemory", memory)
	for _, prefix := range []string{"", "TotalSlot"} {
		ad.Int(prefix+"Cpus", cpus)
		ad.Int(prefix+"Memory", memory)
	}
	for _, pair := range textKnobs {
		ad.Text(pair[0], k.Get(pair[1]))
	}
	for name, number := range k.Windows().Attributes {
		ad.Int(name, number)
	}
	packed := job.Packed(fixedAttributes).With(&ad)
	// The manager and the schedds see to this whatever the ad says, but it is where people look for a reason.
	if membership, err := env.Keeper.Current(); err == nil && membership.Member().Serves != "" {
		var kept job.Changes
		kept.Text("ServesOnly", membership.Member().Serves)
		kept.Raw("Requirements", "START && WithinResourceLimits && TARGET.User =?= ServesOnly")
		packed = packed.With(&kept)
	}
	return packed
}

// A diskGauge tells how much scratch space the machine has for all its claims together.
type diskGauge struct{ unclaimedKB int64 } // what was free when there were none

// read counts what has gone since then as the claims' own, as far as they reserved it. Or it would be taken off twice.
func (g *diskGauge) read(freeKB, claimedKB int64) int64 {
	if claimedKB == 0 {
		g.unclaimedKB = freeKB
	}
	return freeKB + min(max(g.unclaimedKB-freeKB, 0), claimedKB)
}

// A diskSource says how much scratch space is on offer.
type diskSource struct{ declaredKB, reservedKB int64 }

func (k *knobs) diskSource() diskSource {
	return diskSource{config.Read(k, k.Int, "DISK"), config.Read(k, k.Int, "RESERVED_DISK") * 1024}
}

func (d diskSource) read(dir string) (kb int64) {
	if d.declaredKB > 0 {
		return min(d.declaredKB, match.MaxAmount)
	}
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0 // so nothing matches
	}
	return max(int64(usage.Free/1024)-d.reservedKB, 0)
}

func (s *startd) freeDiskKB() int64 { return s.tuned().disk.read(s.env.Dirs.Execute) }

// keepDescribed renews the machine's ad now and then, and soon after its scratch disk fills or empties.
func (s *startd) keepDescribed(ctx context.Context, gauge diskGauge) {
	advertisedKB, described := gauge.unclaimedKB, time.Now()
	for {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(s.tuned().polling, s.tuned().update)):
		case <-s.redescribe:
			asked = true
		}
		freeKB := s.freeDiskKB()
		s.mu.Lock()
		diskKB := gauge.read(freeKB, s.machine.Used().Disk)
		s.mu.Unlock()
		if !asked && time.Since(described) < s.tuned().update && 10*max(diskKB-advertisedKB, advertisedKB-diskKB) <= advertisedKB {
			s.sense("")
			continue
		}
		advertisedKB, described = diskKB, time.Now()
		s.sense(s.describe(diskKB))
	}
}

// describe returns the machine's ad as it is now, without readings.
func (s *startd) describe(diskKB int64) job.Packed {
	var ad job.Changes
	s.diskKB.Store(diskKB)
	for _, name := range []string{"Disk", "TotalDisk", "TotalSlotDisk"} {
		ad.Int(name, diskKB)
	}
	count, why := s.scratch.Pending()
	ad.Int("ScratchDirsPending", int64(count))
	if count > 0 {
		ad.Text("ScratchDirsPendingReason", why)
	}
	return s.catalogue.Load().describe(s.panel.describe().With(s.tuned().ad.Changes()).With(s.facts.With(&ad).Changes()))
}
