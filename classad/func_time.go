package classad

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// timeLiteral recognises absTime("...") and relTime("..."), which are how times are written.
// An absolute time that names no zone depends on where it is evaluated, and stays a call.
func timeLiteral(function string, args []*Expr) (Value, bool) {
	if len(args) != 1 || args[0].form != literalForm || args[0].value.Kind() != StringKind {
		return Value{}, false
	}
	v := Error()
	switch function {
	case "absTime":
		v = parseAbsTime(args[0].value.text(), nil)
	case "relTime":
		v = parseRelTime(args[0].value.text())
	}
	return v, !v.isError()
}

func instant(t time.Time) Value {
	_, zone := t.Zone()
	return absTime(t.Unix(), int32(zone))
}

// wholeSeconds converts a number or a time to an integer.
func wholeSeconds(v Value) Value {
	if v.Kind() == BoolKind || v.Kind() == StringKind {
		return Error()
	}
	return rounded(v, math.Trunc)
}

func toAbsTime(ev *evaluator, args []Value) Value {
	if len(args) == 0 {
		return instant(ev.now().In(ev.zone()))
	}
	if text, ok := args[0].AsString(); ok && len(args) == 1 {
		return parseAbsTime(text, ev.zone())
	}
	seconds := wholeSeconds(args[0])
	switch {
	case seconds.isError():
		return seconds
	case len(args) == 2:
		zone := wholeSeconds(args[1])
		if zone.isError() || zone.number != int64(int32(zone.number)) {
			return Error()
		}
		return absTime(seconds.number, int32(zone.number))
	case args[0].Kind() == AbsTimeKind:
		return args[0]
	}
	return instant(time.Unix(seconds.number, 0).In(ev.zone()))
}

// parseAbsTime reads yyyy-mm-ddThh:mm:ss+hh:mm. The separators may be any or none, and
// the time of day may be cut short. Without a zone it is in local, unless that is nil.
func parseAbsTime(text string, local *time.Location) Value {
	text, zone := cutZone(trimSpace(text), local)
	var fields [6]int
	count := 0
	for width := 4; text != ""; width, count = 2, count+1 {
		text = text[skip(text, 0, func(c byte) bool { return !isDigit(c) }):]
		if count == len(fields) || skip(text, 0, isDigit) < width {
			return Error()
		}
		fields[count], _ = strconv.Atoi(text[:width])
		text = text[width:]
	}
	if count < 3 || zone == nil {
		return Error()
	}
	return instant(time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], 0, zone))
}

func cutZone(text string, local *time.Location) (string, *time.Location) {
	if rest, ok := strings.CutSuffix(strings.ToUpper(text), "Z"); ok {
		return trimSpace(rest), time.UTC
	}
	if sign := strings.LastIndexAny(text, "+-"); sign >= len("yyyymmdd") {
		for _, layout := range [...]string{"-07:00", "-0700"} {
			if t, err := time.Parse(layout, text[sign:]); err == nil {
				_, offset := t.Zone()
				return trimSpace(text[:sign]), time.FixedZone("", offset)
			}
		}
	}
	return text, local
}

func toRelTime(_ *evaluator, args []Value) Value {
	if text, ok := args[0].AsString(); ok {
		return parseRelTime(text)
	}
	if args[0].Kind() == RelTimeKind {
		return args[0]
	}
	if seconds := wholeSeconds(args[0]); !seconds.isError() {
		return span(float64(seconds.number))
	}
	return Error()
}

// parseRelTime reads [-]days+hh:mm:ss.fff or 1d 2h 3m 4s, from the right. Any field may be left out.
func parseRelTime(text string) Value {
	text, negative := strings.CutPrefix(trimSpace(text), "-")
	var total float64
	for _, unit := range [...]struct {
		marks   string
		seconds float64
	}{{"sS", 1}, {"mM:", 60}, {"hH:", 3600}, {"dD+", 86400}} {
		if text = trimSpace(text); text != "" && strings.IndexByte(unit.marks, text[len(text)-1]) >= 0 {
			text = trimSpace(text[:len(text)-1])
		}
		rest := strings.TrimRight(text, "0123456789.")
		if digits := text[len(rest):]; digits != "" {
			count, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				return Error()
			}
			total += count * unit.seconds
		}
		text = rest
	}
	if trimSpace(text) != "" {
		return Error()
	}
	if negative {
		total = -total
	}
	return span(total)
}

// appendTime appends the text of an absolute or a relative time.
func appendTime(b []byte, v Value) []byte {
	if v.Kind() == RelTimeKind {
		return appendSpan(b, v.float(), "%02d")
	}
	zone, sign := int64(v.head.zone), '+'
	b = time.Unix(v.number+zone, 0).UTC().AppendFormat(b, "2006-01-02T15:04:05")
	if zone <= 0 {
		zone, sign = -zone, '-'
	}
	return fmt.Appendf(b, "%c%02d:%02d", sign, zone/3600, zone/60%60)
}

// appendSpan writes days+hh:mm:ss without the leading fields that are zero.
// The first field, unless it is the days, has the given format.
func appendSpan(b []byte, seconds float64, first string) []byte {
	if seconds < 0 {
		b, seconds = append(b, '-'), -seconds
	}
	switch s := int64(seconds); {
	case s >= 86400:
		b = fmt.Appendf(b, "%d+%02d:%02d:%02d", s/86400, s/3600%24, s/60%60, s%60)
	case s >= 3600:
		b = fmt.Appendf(b, first+":%02d:%02d", s/3600, s/60%60, s%60)
	case s >= 60:
		b = fmt.Appendf(b, first+":%02d", s/60, s%60)
	default:
		b = fmt.Appendf(b, first, s)
	}
	if _, fraction, ok := strings.Cut(strconv.FormatFloat(seconds, 'f', -1, 64), "."); ok {
		b = append(append(b, '.'), fraction...)
	}
	return b
}

func interval(_ *evaluator, args []Value) Value {
	seconds := rounded(args[0], math.Trunc)
	if seconds.isError() || span(float64(seconds.number)).isError() {
		return Error()
	}
	return String(string(appendSpan(nil, float64(seconds.number), "%d")))
}

func formatTime(ev *evaluator, args []Value) Value {
	t := ev.now().In(ev.zone())
	switch {
	case len(args) == 0:
	case !allAre(args[1:], StringKind):
		return Error()
	case args[0].Kind() == AbsTimeKind:
		t = time.Unix(args[0].number, 0).In(time.FixedZone(zoneName(args[0].head.zone), int(args[0].head.zone)))
	default:
		seconds := wholeSeconds(args[0])
		if seconds.isError() || args[0].Kind() == RelTimeKind {
			return Error()
		}
		t = time.Unix(seconds.number, 0).In(ev.zone())
	}
	format := optional(args, 1, "%c")
	if !ev.spend(len(format) / 2) { // a conversion writes some 30 bytes at most, so the result is within maxBytes
		return Error()
	}
	return String(strftime.Format(format, t))
}

func zoneName(offset int32) string {
	if offset == 0 {
		return "UTC"
	}
	return ""
}
