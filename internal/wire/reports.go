package wire

// Pressing reports whether anything waits for a report. A start and a measurement keep no slot waiting.
func Pressing(report *Report) bool {
	return report.GetStarted() == nil && report.GetMeasured() == nil
}
