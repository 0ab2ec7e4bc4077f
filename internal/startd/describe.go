package startd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/load"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// settings is what the configuration says of this machine.
type settings struct {
	name                                 string
	ad                                   job.Packed // the attributes that do not change
	provision                            provision
	layout                               []slots.Slot
	copied                               slots.Copied
	announcements                        []announcement
	affinity                             affinity
	wrapper                              string
	chronicle                            chronicle
	urls                                 urlSettings
	ceilings                             job.Ceilings
	enforce                              enforcement
	eviction                             eviction
	starter                              bool
	threadVariables                      []string
	setsHome                             bool
	reservedDiskKB                       int64
	cacheBytes                           int64
	stallAfter                           time.Duration
	firstUserUID, firstSlotUID, slotUIDs int
	update, polling                      time.Duration
	claimWorklife                        time.Duration // negative for no limit
}

// knobs reads many values and keeps the errors, so that one start reports them all.
type knobs struct {
	*config.Config
	failures []error
}

func read[T any](k *knobs, get func(string) (T, error), name string) T {
	value, err := get(name)
	if err != nil && !slices.ContainsFunc(k.failures, func(known error) bool { return known != nil && known.Error() == err.Error() }) {
		k.failures = append(k.failures, err) // once, though a knob is read for each slot
	}
	return value
}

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
CondorLoadAvg = 0.0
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

func configure(env daemon.Env, take inventoryTaker) (settings, error) {
	k := &knobs{Config: env.Config}
	s := settings{
		name:            env.Host,
		urls:            k.urlSettings(),
		enforce:         k.enforcement(),
		eviction:        k.eviction(),
		copied:          k.copied(),
		wrapper:         k.absolutePath("USER_JOB_WRAPPER"),
		chronicle:       k.chronicle(),
		threadVariables: k.List("STARTER_NUM_THREADS_ENV_VARS"),
		setsHome:        read(k, k.Bool, "STARTER_SETS_HOME_ENV"),
		reservedDiskKB:  read(k, k.Int, "RESERVED_DISK") * 1024,
		update:          max(read(k, k.Seconds, "UPDATE_INTERVAL"), time.Second),
		polling:         max(read(k, k.Seconds, "POLLING_INTERVAL"), time.Second),
		cacheBytes:      read(k, k.Int, "INPUT_CACHE_SIZE") << 20,
		stallAfter:      max(read(k, k.Seconds, "TRANSFER_STALL_TIME"), time.Second),
		firstUserUID:    int(read(k, k.Int, "FIRST_USER_UID")),
		firstSlotUID:    int(cmp.Or(read(k, k.Int, "FIRST_SLOT_UID"), usualFirstSlotUID(env.Dirs.Execute))),
		slotUIDs:        int(max(read(k, k.Int, "SLOT_UID_COUNT"), 1)),
		claimWorklife:   read(k, k.Seconds, "CLAIM_WORKLIFE"),
	}
	ceilings, err := job.ReadCeilings(k.Expr)
	s.ceilings, k.failures = ceilings, append(k.failures, err)
	if name := k.Get("STARTD_NAME"); name != "" {
		s.name = layout.DaemonName(name, "", env.Host)
	}
	s.provision = k.provide(freeKB(env.Dirs.Execute, s.reservedDiskKB), take)
	s.announcements = k.announcements(s.provision.inventory)
	var futile []string
	if s.affinity, futile = k.affinity(s.provision.layout, process.Cores()); futile != nil {
		env.Logger.Warn("these name no core that the startd may use, so jobs there run on any", "knobs", futile)
	}

	var ad job.Changes
	ad.Text("Name", "slot1@"+s.name)
	ad.Text("Machine", env.Host)
	ad.Text("UidDomain", env.UIDDomain)
	ad.Text("MyAddress", env.Address(layout.Startd))
	ad.Text("StartdIpAddr", env.Address(layout.Startd))
	ad.Text("CondorVersion", version.Condor())
	ad.Text("CondorPlatform", version.Platform())
	ad.Int("DaemonStartTime", time.Now().Unix())
	cpus, memory := s.provision.has.Cpus, s.provision.has.Memory
	ad.Real("TotalCpus", float64(cpus))
	ad.Int("TotalMemory", memory)
	for _, prefix := range []string{"", "TotalSlot"} {
		ad.Int(prefix+"Cpus", cpus)
		ad.Int(prefix+"Memory", memory)
	}
	for _, pair := range textKnobs {
		ad.Text(pair[0], k.Get(pair[1]))
	}
	s.ad = job.Packed(fixedAttributes).With(&ad)
	// The manager and the schedds see to this whatever the ad says, but it is where people look for a reason.
	if membership, err := env.Keeper.Current(); err == nil && membership.Member().Serves != "" {
		var kept job.Changes
		kept.Text("ServesOnly", membership.Member().Serves)
		kept.Raw("Requirements", "START && WithinResourceLimits && TARGET.User =?= ServesOnly")
		s.ad = s.ad.With(&kept)
	}
	s.ad, s.layout = k.describeSlots(s.ad, s.provision)
	return s, errors.Join(k.failures...)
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

func (s *startd) freeDiskKB() int64 { return freeKB(s.env.Dirs.Execute, s.reservedDiskKB) }

func freeKB(dir string, reservedKB int64) int64 {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0 // so nothing matches
	}
	return max(int64(usage.Free/1024)-reservedKB, 0)
}

// keepDescribed renews the machine's ad now and then, and soon after its scratch disk fills or empties.
func (s *startd) keepDescribed(ctx context.Context, gauge diskGauge) {
	advertisedKB, described := gauge.unclaimedKB, time.Now()
	for {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(s.polling, s.update)):
		case <-s.redescribe:
			asked = true
		}
		freeKB := s.freeDiskKB()
		s.mu.Lock()
		diskKB := gauge.read(freeKB, s.machine.Used().Disk)
		s.mu.Unlock()
		if !asked && time.Since(described) < s.update && 10*max(diskKB-advertisedKB, advertisedKB-diskKB) <= advertisedKB {
			continue
		}
		advertisedKB, described = diskKB, time.Now()
		s.publish(s.describe(described, diskKB))
	}
}

func (s *startd) publish(ad job.Packed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.machine.Describe(ad); err != nil {
		s.env.Logger.Error("the machine's ad is out of date", "error", err)
	}
	for _, l := range s.links {
		l.book.Describe()
		l.act()
	}
	flow.Signal(s.urgent)
}

// describe returns the machine's ad as it is now.
func (s *startd) describe(now time.Time, diskKB int64) job.Packed {
	var ad job.Changes
	for _, name := range []string{"Disk", "TotalDisk", "TotalSlotDisk"} {
		ad.Int(name, diskKB)
	}
	if average, err := load.Avg(); err == nil {
		ad.Real("LoadAvg", average.Load1)
		ad.Real("TotalLoadAvg", average.Load1)
	}
	ad.Int("MyCurrentTime", now.Unix())
	ad.Int("ClockDay", int64(now.Weekday()))
	ad.Int("ClockMin", int64(now.Hour()*60+now.Minute()))
	count, why := s.scratch.Pending()
	ad.Int("ScratchDirsPending", int64(count))
	if count > 0 {
		ad.Text("ScratchDirsPendingReason", why)
	}
	return s.catalogue.Load().describe(s.ad.With(&ad))
}
