package job

// SpoolingReason is the HoldReason with which HTCondor's clients submit a job whose inputs they will send afterwards.
// Every later reason for that hold begins with it.
const SpoolingReason = "Spooling input data files"

// SpoolingRemedy ends the reason of a job whose inputs may never come.
const SpoolingRemedy = "spool them again, or remove the job and submit it again"

// AwaitsInputs reports whether a job is held until its inputs have been spooled.
func (a Attributes) AwaitsInputs() bool {
	return Status(a.Int("JobStatus")) == Held && HoldCode(a.Int("HoldReasonCode")) == HoldSpooling && a.Int("StageInFinish") == 0
}
