package job

// ExitedBadly reports whether a job's program was killed by a signal, or gave another status than the one for success.
func (a Attributes) ExitedBadly() bool {
	return a.Int("ExitSignal") != 0 || a.Int("ExitCode") != a.Int("JobSuccessExitCode")
}

// HadCompleted reports whether a job has completed, though it may have been removed from the queue since.
func (a Attributes) HadCompleted() bool {
	status := Status(a.Int("JobStatus"))
	return status == Completed || status == Removed && Status(a.Int("LastJobStatus")) == Completed
}
