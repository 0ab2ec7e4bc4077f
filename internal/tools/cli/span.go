package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Span is a GNU-style flag's length of time, such as 90s, 1h30m or 7d, or Slurm's 8:00:00 and 2-00:00:00.
type Span time.Duration

// slurmSpan is D-H, D-H:M, D-H:M:S or H:M:S. Slurm's other forms, 8 and 8:00, are minutes, and too easily taken for hours.
var slurmSpan = source.Pattern(`^(?:(\d{1,4})-(\d{1,2})(?::(\d{1,2})(?::(\d{1,2}))?)?|(\d{1,5}):(\d{1,2}):(\d{1,2}))$`)

// ParseSpan reads one.
func ParseSpan(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 15); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	if parts := slurmSpan().FindStringSubmatch(text); parts != nil {
		var length time.Duration
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Hour, time.Minute, time.Second} {
			count, _ := strconv.Atoi(parts[i+1]) // 0 for a part that is left out
			length += time.Duration(count) * unit
		}
		return length, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, errors.New("it takes a time such as 30m, 12h or 7d")
	}
	return length, nil
}

// Set reads the flag's value.
func (s *Span) Set(text string) error {
	length, err := ParseSpan(text)
	*s = Span(length)
	return err
}

// String leaves out the units at the end that are 0.
func (s *Span) String() string {
	switch length := time.Duration(*s); {
	case length == 0:
		return "0"
	case length%time.Hour == 0:
		return strings.TrimSuffix(length.String(), "0m0s")
	case length%time.Minute == 0:
		return strings.TrimSuffix(length.String(), "0s")
	default:
		return length.String()
	}
}

// Type names the value in the help.
func (*Span) Type() string { return "TIME" }
