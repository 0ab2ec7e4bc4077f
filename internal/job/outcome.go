package job

// ExitedBadly reports whether a job's program was killed by a signal, or gave another status than the one for success.
func (a Attributes) ExitedBadly() bool {
	return a.Int("ExitSignal") != 0 || a.Int("ExitCode") != a.Int("JobSuccessExitCode")
}
