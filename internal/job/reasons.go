package job

import "strconv"

// MaxReason bounds a reason, which may be copied into very many jobs.
const MaxReason = 4096

// HoldCode is the value of HoldReasonCode. VacateReasonCode has the same numbers, and those from 1000 up.
type HoldCode int32

// The numbers are HTCondor's. For a file error, the subcode is the errno.
const (
	HoldUnspecified      HoldCode = 0
	HoldByUser           HoldCode = 1
	HoldByJobPolicy      HoldCode = 3
	HoldCannotExecute    HoldCode = 6
	HoldCannotOpenOut    HoldCode = 7
	HoldCannotOpenIn     HoldCode = 8
	HoldOutputTransfer   HoldCode = 12
	HoldInputTransfer    HoldCode = 13
	HoldBadDirectory     HoldCode = 14
	HoldSubmitted        HoldCode = 15
	HoldSpooling         HoldCode = 16
	HoldMissedDeferral   HoldCode = 20
	HoldByMachine        HoldCode = 21
	HoldBadCron          HoldCode = 25
	HoldBySystemPolicy   HoldCode = 26
	HoldInputTooLarge    HoldCode = 32
	HoldOutputTooLarge   HoldCode = 33
	HoldOutOfResources   HoldCode = 34
	HoldBadImage         HoldCode = 35
	HoldCannotCheckpoint HoldCode = 36
	HoldJobDuration      HoldCode = 46
	HoldExecuteDuration  HoldCode = 47

	VacateByJobPolicy    HoldCode = 1000
	VacateBySystemPolicy HoldCode = 1001
	VacateByUser         HoldCode = 1004
	VacateUnspecified    HoldCode = 1005
	VacateLost           HoldCode = 1008
	VacateByCommand      HoldCode = 1010
	VacatePreempted      HoldCode = 1011
	VacateShutdown       HoldCode = 1013
	VacateDraining       HoldCode = 1014
	VacateForRank        HoldCode = 1018
	VacateForPriority    HoldCode = 1019
)

var codeNames = [...]struct {
	code HoldCode
	name string
}{
	{HoldUnspecified, "Unspecified"}, {HoldByUser, "UserRequest"}, {HoldByJobPolicy, "JobPolicy"},
	{HoldCannotExecute, "FailedToCreateProcess"}, {HoldCannotOpenOut, "UnableToOpenOutput"}, {HoldCannotOpenIn, "UnableToOpenInput"},
	{HoldOutputTransfer, "TransferOutputError"}, {HoldInputTransfer, "TransferInputError"}, {HoldBadDirectory, "IwdError"},
	{HoldSubmitted, "SubmittedOnHold"}, {HoldMissedDeferral, "MissedDeferredExecutionTime"}, {HoldByMachine, "StartdHeldJob"},
	{HoldSpooling, "SpoolingInput"}, {HoldBadCron, "InvalidCronSettings"}, {HoldBySystemPolicy, "SystemPolicy"},
	{HoldInputTooLarge, "MaxTransferInputSizeExceeded"}, {HoldOutputTooLarge, "MaxTransferOutputSizeExceeded"},
	{HoldOutOfResources, "JobOutOfResources"}, {HoldBadImage, "InvalidDockerImage"}, {HoldCannotCheckpoint, "FailedToCheckpoint"},
	{HoldJobDuration, "JobDurationExceeded"}, {HoldExecuteDuration, "JobExecuteExceeded"},
	{VacateByJobPolicy, "JobPolicyVacate"}, {VacateBySystemPolicy, "SystemPolicyVacate"}, {VacateByUser, "UserVacateJob"},
	{VacateUnspecified, "JobShouldRequeue"}, {VacateLost, "ReconnectFailed"}, {VacatePreempted, "StartdPreemptExpression"},
	{VacateShutdown, "StartdShutdown"}, {VacateByCommand, "StartdVacateCommand"}, {VacateDraining, "StartdDraining"},
	{VacateForRank, "StartdPreemptingClaimRank"}, {VacateForPriority, "StartdPreemptingClaimUserPrio"},
}

// String returns the name under which NumHoldsByReason or NumVacatesByReason counts the code.
func (c HoldCode) String() string {
	for _, known := range codeNames {
		if known.code == c {
			return known.name
		}
	}
	return "Code" + strconv.Itoa(int(c))
}
