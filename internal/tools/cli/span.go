package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Span is a GNU-style flag's length of time, such as 90s, 1h30m or 7d.
type Span time.Duration

// ParseSpan reads one.
func ParseSpan(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 15); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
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
