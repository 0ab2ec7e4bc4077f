package progress

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

func columns(r rune) int {
	const softHyphen, asEmoji = 0xAD, 0xFE0F // which widens the character before it
	switch {
	case r <= softHyphen || r == asEmoji:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Width returns how many columns printable text takes. Where terminals differ, as for joined emoji, it is the most.
func Width(text string) (sum int) {
	for _, r := range text {
		sum += columns(r)
	}
	return sum
}

// head returns the longest beginning that fits.
func head(text string, room int) string {
	for at, r := range text {
		if room -= columns(r); room < 0 {
			return text[:at]
		}
	}
	return text
}

// Cut shortens printable text to so many columns, and shows that it did.
func Cut(text string, room int) string {
	if room <= 0 {
		return ""
	} else if len(head(text, room)) == len(text) {
		return text
	}
	return head(text, room-1) + "…"
}

// Wrap breaks printable text, at spaces where it can, into so many lines at most.
func Wrap(text string, room, most int) (lines []string) {
	for len(lines) < most-1 {
		line := head(text, room)
		if len(line) == len(text) || line == "" {
			break
		}
		if space := strings.LastIndexByte(text[:len(line)+1], ' '); space > 0 {
			line = text[:space]
		}
		lines, text = append(lines, line), strings.TrimLeft(text[len(line):], " ")
	}
	return append(lines, Cut(text, room))
}
