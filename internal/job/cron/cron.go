// Package cron reads the five fields of a job's schedule, and finds its next start.
package cron

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Field is one of the five.
type Field struct {
	Command, Attribute string
	low, high          int
}

// Fields returns them in the order of a [Schedule].
func Fields() [5]Field {
	return [...]Field{
		{"cron_minute", "CronMinute", 0, 59},
		{"cron_hour", "CronHour", 0, 23},
		{"cron_day_of_month", "CronDayOfMonth", 1, 31},
		{"cron_month", "CronMonth", 1, 12},
		{"cron_day_of_week", "CronDayOfWeek", 0, 7},
	}
}

// A Set has a bit for each number that a field allows. The zero Set is a field that restricts nothing.
type Set uint64

func (s Set) has(n int) bool { return s == 0 || s&(1<<n) != 0 }

// Parse reads a list of *, N or N-M, each with an optional /STEP.
func (f Field) Parse(text string) (set Set, _ error) {
	if strings.TrimSpace(text) == "*" {
		return 0, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(strings.TrimSpace(part), "/")
		step, err := strconv.Atoi(stepText)
		if stepped && (err != nil || step < 1) {
			return 0, fmt.Errorf("the step %q is not a positive number", stepText)
		}
		from, to, err := f.span(span)
		if err != nil {
			return 0, err
		}
		for n := from; n <= to; n += min(max(step, 1), 64) {
			set |= 1 << n
		}
	}
	return set, nil
}

func (f Field) span(text string) (from, to int, _ error) {
	if text == "*" {
		return f.low, f.high, nil
	}
	var bounds []int
	for _, bound := range strings.SplitN(text, "-", 2) {
		n, err := strconv.Atoi(strings.TrimSpace(bound))
		if err != nil || n < f.low || n > f.high {
			return 0, 0, fmt.Errorf("%q is not a number from %d to %d", bound, f.low, f.high)
		}
		bounds = append(bounds, n)
	}
	if from, to = bounds[0], bounds[len(bounds)-1]; to < from {
		return 0, 0, fmt.Errorf("the range %s runs backwards", text)
	}
	return from, to, nil
}

// A Schedule is minutes, hours, days of the month, months and days of the week.
type Schedule [5]Set

// Next returns the first minute after a time, in its location, that the schedule allows. It reports false
// for a date that never comes.
func (s Schedule) Next(after time.Time) (time.Time, bool) {
	const longestGap = 8 // years, between two 29ths of February
	for t, end := after.Truncate(time.Minute).Add(time.Minute), after.AddDate(longestGap, 0, 1); t.Before(end); {
		// Time is added, since a local time that is spelled out may not exist, or may exist twice.
		switch toNextHour := time.Duration(60-t.Minute()) * time.Minute; {
		case !s.allowsDay(t):
			t = t.Add(toNextHour + time.Duration(max(21-t.Hour(), 0))*time.Hour)
		case !s[1].has(t.Hour()):
			t = t.Add(toNextHour)
		case !s[0].has(t.Minute()):
			t = t.Add(time.Minute)
		default:
			return t, true
		}
	}
	return time.Time{}, false
}

// Occurs reports whether the schedule's date ever comes.
func (s Schedule) Occurs() bool {
	_, ok := s.Next(time.Unix(0, 0).UTC())
	return ok
}

// allowsDay follows cron: where both kinds of day are restricted, either will do.
func (s Schedule) allowsDay(t time.Time) bool {
	const otherSunday = 7
	ofMonth := s[2].has(t.Day())
	ofWeek := s[4].has(int(t.Weekday())) || t.Weekday() == time.Sunday && s[4].has(otherSunday)
	return s[3].has(int(t.Month())) && (ofMonth && ofWeek || s[2] != 0 && s[4] != 0 && (ofMonth || ofWeek))
}
