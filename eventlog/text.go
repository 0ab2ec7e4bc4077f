package eventlog

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxText = 8191 // HTCondor's readers keep no more of a note or a reason

func appendSpaces(b []byte, count int) []byte {
	for range count {
		b = append(b, ' ')
	}
	return b
}

// appendPadded is printf's %0*d.
func appendPadded(b []byte, n, width int) []byte {
	if n < 0 {
		b, n, width = append(b, '-'), -n, width-1
	}
	for rest := n / 10; width > 1; rest, width = rest/10, width-1 {
		if rest == 0 {
			b = append(b, '0')
		}
	}
	return strconv.AppendUint(b, uint64(n), 10)
}

func appendNumber(b []byte, before string, n int64, after string) []byte {
	return append(strconv.AppendInt(append(b, before...), n, 10), after...)
}

func appendOptional(b []byte, prefix, text string) []byte {
	if text == "" {
		return b
	}
	return appendLine(b, prefix, text)
}

func appendLine(b []byte, prefix, text string) []byte {
	return append(appendClean(append(b, prefix...), text), '\n')
}

// appendClean is the only way by which a caller's text enters a log.
func appendClean(b []byte, text string) []byte {
	if len(text) > maxText {
		end := maxText
		for end > maxText-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	b = append(b, text...)
	added := b[len(b)-len(text):]
	for i, c := range added {
		if c <= '\r' && (c >= '\n' || c == 0) {
			added[i] = ' '
		}
	}
	return b
}

// lines is what remains of an event. Each method consumes the lines that it recognises.
type lines []string

func (l *lines) peek() string {
	if len(*l) == 0 {
		return ""
	}
	return strings.TrimSpace((*l)[0])
}

func (l *lines) next() string {
	line := l.peek()
	*l = (*l)[min(1, len(*l)):]
	return line
}

func (l *lines) take(prefix string) (rest string, ok bool) {
	if !strings.HasPrefix(l.peek(), prefix) {
		return "", false
	}
	return strings.TrimSpace(l.next()[len(prefix):]), true
}

func (l *lines) scan(format string, targets ...any) bool {
	if _, err := fmt.Sscanf(l.peek(), format, targets...); err != nil {
		return false
	}
	l.next()
	return true
}
