package job

// Status is the value of the JobStatus attribute.
type Status uint8

// The numbers are HTCondor's.
const (
	Idle Status = iota + 1
	Running
	Removed
	Completed
	Held
	TransferringOutput
	Suspended
)

// Ended reports whether a job in this state will never run again.
func (s Status) Ended() bool { return s == Removed || s == Completed }

// Counts holds a number of jobs for each [Status].
type Counts [Suspended + 1]int

// Total returns the number of jobs in any state.
func (c Counts) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// Add adds more jobs.
func (c *Counts) Add(more Counts) {
	for status, count := range more {
		c[status] += count
	}
}

// HoldCode is the value of the HoldReasonCode attribute.
type HoldCode int32

// The numbers are HTCondor's. For a file error, HoldReasonSubCode is the errno.
const (
	HoldByUser         HoldCode = 1
	HoldCannotExecute  HoldCode = 6
	HoldCannotOpenOut  HoldCode = 7
	HoldCannotOpenIn   HoldCode = 8
	HoldOutputTransfer HoldCode = 12
	HoldInputTransfer  HoldCode = 13
	HoldBadDirectory   HoldCode = 14
	HoldSubmitted      HoldCode = 15
	HoldInputTooLarge  HoldCode = 32
	HoldOutputTooLarge HoldCode = 33
	HoldOutOfResources HoldCode = 34
)

// String returns the name under which NumHoldsByReason counts the code.
func (c HoldCode) String() string {
	switch c {
	case HoldByUser:
		return "UserRequest"
	case HoldCannotExecute:
		return "FailedToCreateProcess"
	case HoldCannotOpenOut:
		return "UnableToOpenOutput"
	case HoldCannotOpenIn:
		return "UnableToOpenInput"
	case HoldOutputTransfer:
		return "TransferOutputError"
	case HoldInputTransfer:
		return "TransferInputError"
	case HoldBadDirectory:
		return "IwdError"
	case HoldSubmitted:
		return "SubmittedOnHold"
	case HoldInputTooLarge:
		return "MaxTransferInputSizeExceeded"
	case HoldOutputTooLarge:
		return "MaxTransferOutputSizeExceeded"
	case HoldOutOfResources:
		return "JobOutOfResources"
	}
	return "Unspecified"
}

// Vanilla is the value of JobUniverse for an ordinary program.
const Vanilla = 5
