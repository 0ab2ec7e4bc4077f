package desk

import "time"

// sinceTick returns the age of one of Windows's ticks, which are milliseconds since the boot in 32 bits, and so go round
// in 49 days. Input may be stamped a little ahead of the clock.
func sinceTick(tick uint32, uptime time.Duration) time.Duration {
	const ahead = 60_000
	if age := uint32(uptime.Milliseconds()) - tick; -age > ahead {
		return time.Duration(age) * time.Millisecond
	}
	return 0
}
