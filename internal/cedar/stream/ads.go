package stream

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

const (
	maxAttributes = 100_000
	// secretMark comes before an attribute that is to be encrypted even where nothing else is.
	secretMark = "ZKM"
)

// FromOld returns an expression in the syntax of a [job.Packed], given the old one of the wire. Where the two are the same it is not parsed.
func FromOld(text string) (string, error) {
	if !strings.ContainsAny(text, "\\'\r\n") {
		return strings.TrimSpace(text), nil
	}
	expr, err := classad.ParseOld(text)
	if err != nil {
		return "", err
	}
	return expr.String(), nil
}

// ToOld is the inverse of [FromOld].
func ToOld(text string) string {
	if !strings.ContainsAny(text, `\'`) {
		return text
	}
	expr, err := classad.Parse(text)
	if err != nil {
		return "error"
	}
	return expr.OldString()
}

// Ad reads an ad, and the two strings that follow it.
func (s *Stream) Ad() job.Packed {
	ad := s.BareAd()
	s.Text()
	s.Text()
	return ad
}

// BareAd reads an ad that has no strings after it. Of two attributes with one name, the later counts.
func (s *Stream) BareAd() job.Packed {
	var ad Draft
	size := 0
	for n := s.Count("the number of attributes", maxAttributes); n > 0 && s.err == nil; n-- {
		line := s.Text()
		if line == secretMark {
			line = s.Text()
		}
		name, text, err := SplitAttribute(line)
		if size += len(line); err != nil {
			s.Malformed("%v", err)
		} else if size > MaxText {
			s.Malformed("an ad is past the limit of %d MiB", MaxText>>20)
		} else {
			ad.Set(name, text)
		}
	}
	if s.err != nil {
		return ""
	}
	return ad.Packed()
}

// SplitAttribute returns the parts of "Name = expression", with the expression as [FromOld] gives it.
func SplitAttribute(line string) (name, text string, err error) {
	name, text, _ = strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !job.IsName(name) || strings.TrimSpace(text) == "" {
		return "", "", fmt.Errorf("%.60q is not an attribute", line)
	}
	if text, err = FromOld(text); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	return name, text, nil
}

// PutAd writes an ad, and two empty strings. Its layers are laid over each other by the peer, the last on top.
func (s *Stream) PutAd(layers ...job.Packed) {
	s.PutBareAd(layers...)
	s.PutText()
	s.PutText()
}

// PutBareAd is [Stream.PutAd] without the strings.
func (s *Stream) PutBareAd(layers ...job.Packed) {
	count := 0
	for _, layer := range layers {
		count += strings.Count(string(layer), "\n")
	}
	s.PutInt(int64(count))
	for _, layer := range layers {
		for name, text := range layer.All() {
			s.PutText(name, " = ", ToOld(text))
		}
	}
}
