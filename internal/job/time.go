package job

import (
	"fmt"
	"time"
)

// Seconds returns a span that a user gave, cut so that it is never negative and cannot overflow.
func Seconds(seconds int64) time.Duration {
	return time.Duration(min(max(seconds, 0), 1<<31)) * time.Second
}

// Clock writes seconds as HTCondor's hold reasons do: [[D+]HH:]MM:SS.
func Clock(seconds int64) string {
	text := fmt.Sprintf("%02d:%02d", seconds/60%60, seconds%60)
	if seconds >= 3600 {
		text = fmt.Sprintf("%02d:%s", seconds/3600%24, text)
	}
	if seconds >= 86400 {
		text = fmt.Sprintf("%d+%s", seconds/86400, text)
	}
	return text
}

// Deferral returns when a job is to start and the last moment at which it still may, or false if it is not deferred.
func (a Attributes) Deferral() (start, deadline time.Time, ok bool) {
	const farFuture = 1 << 40
	seconds, ok := a.Value("DeferralTime").AsInt()
	start = time.Unix(min(max(seconds, 0), farFuture), 0)
	return start, start.Add(Seconds(a.Int("DeferralWindow"))), ok
}

// MissedDeferral returns why a job that did not start by its deadline is held.
func MissedDeferral(start, deadline time.Time) string {
	return fmt.Sprintf("The job missed its deferral_time of %s, and its deferral_window of %.0f seconds. "+
		"Use condor_qedit to raise DeferralTime or DeferralWindow, and then condor_release", start.Format(time.DateTime), deadline.Sub(start).Seconds())
}
