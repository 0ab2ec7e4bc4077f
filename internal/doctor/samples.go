package doctor

import "github.com/kuntur-htc/kuntur/internal/job"

// Policies are tried on these, which have the attributes that policies usually read, each of its type.
const (
	sampleJob job.Packed = `ClusterId = 1
ProcId = 0
Owner = "ann"
User = "ann@example.org"
AccountingGroup = "group.ann"
AcctGroup = "group"
AcctGroupUser = "ann"
Cmd = "/bin/work"
JobUniverse = 5
JobStatus = 2
JobPrio = 0
NiceUser = false
QDate = 1000
EnteredCurrentStatus = 1000
JobStartDate = 1000
JobCurrentStartDate = 1000
JobCurrentStartExecutingDate = 1000
JobRunCount = 1
NumJobStarts = 1
NumShadowStarts = 1
NumHolds = 1
HoldReason = "why"
HoldReasonCode = 1
HoldReasonSubCode = 1
LastHoldReason = "why"
LastHoldReasonCode = 1
LastJobStatus = 1
NumJobMatches = 1
JobLastStartDate = 1000
ExitCode = 1
ExitBySignal = false
RequestCpus = 1
RequestMemory = 128
RequestDisk = 1024
RequestGPUs = 1
MemoryUsage = 100
ResidentSetSize = 100000
ImageSize = 100000
DiskUsage = 100
CpusUsage = 1.0
GPUsUsage = 1.0
RemoteUserCpu = 1.0
RemoteSysCpu = 1.0
RemoteWallClockTime = 1.0
`
	sampleSlot job.Packed = `Name = "slot1@example.org"
Machine = "example.org"
SlotID = 1
SlotType = "Static"
OpSys = "LINUX"
Arch = "X86_64"
State = "Claimed"
Activity = "Busy"
EnteredCurrentState = 1000
EnteredCurrentActivity = 1000
JobStart = 1000
Cpus = 1
Memory = 128
Disk = 1024
TotalCpus = 1.0
TotalMemory = 128
TotalDisk = 1024
GPUs = 1
TotalGPUs = 1
TotalSlots = 1
TotalSlotCpus = 1
TotalSlotMemory = 128
TotalSlotDisk = 1024
TotalSlotGPUs = 1
SlotTypeID = 1
DSlotId = 1
OpSysVer = 1
MyCurrentTime = 1000
KeyboardIdle = 100
ConsoleIdle = 100
LoadAvg = 0.5
CondorLoadAvg = 0.1
TotalLoadAvg = 0.5
TotalCondorLoadAvg = 0.1
CpuBusyTime = 1
CpuIsBusy = false
ClockMin = 600
ClockDay = 1
CurrentRank = 0.0
RemoteUser = "ann@example.org"
RemoteOwner = "ann@example.org"
RemoteUserPrio = 500.0
SubmitterUserPrio = 500.0
RemoteUserResourcesInUse = 1.0
SubmitterUserResourcesInUse = 1.0
RemoteGroupQuota = 1.0
SubmitterGroupQuota = 1.0
RemoteGroupResourcesInUse = 1.0
SubmitterGroupResourcesInUse = 1.0
GroupQuota = 1.0
GroupResourcesInUse = 1.0
TotalJobRunTime = 1
TotalJobSuspendTime = 1
TotalClaimRunTime = 1
TotalClaimSuspendTime = 1
`
)
