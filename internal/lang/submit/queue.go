package submit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A queueSyntax is a queue statement taken apart:
//
//	queue [count] [variables] [in | from [table] | matching [files | dirs]] [slice] operand
type queueSyntax struct {
	count     int64
	variables []string
	keyword   string // "in", "from", "matching", or "" for a plain count
	kind      fileKind
	table     *tableFormat
	slice     slice
	operand   string
}

// parseQueue reads what follows the word "queue", with its macros already expanded.
func parseQueue(text string) (q queueSyntax, err error) {
	head := text
	if start, end := findKeyword(text); start >= 0 {
		q.keyword = strings.ToLower(text[start:end])
		head, q.variables = cutVariables(text[:start])
		if err = q.parseSource(text[end:]); err != nil {
			return q, err
		}
	}
	q.count, err = parseCount(trim(head))
	return q, err
}

func findKeyword(text string) (start, end int) {
	for ; start < len(text); start = end + 1 {
		end = start + wordLength(text[start:])
		switch strings.ToLower(text[start:end]) {
		case "in", "from", "matching":
			return start, end
		}
	}
	return -1, -1
}

func wordLength(text string) int {
	if end := strings.IndexAny(text, blanks+",(["); end >= 0 {
		return end
	}
	return len(text)
}

// cutVariables takes the names off the end of "count name, name".
func cutVariables(text string) (count string, names []string) {
	for {
		text = strings.TrimRight(text, separators)
		start := strings.LastIndexAny(text, separators) + 1
		if !isVariable(text[start:]) {
			slices.Reverse(names)
			return text, names
		}
		text, names = text[:start], append(names, text[start:])
	}
}

func isVariable(word string) bool {
	for part := range strings.SplitSeq(word, ".") {
		if !isIdentifier(part) {
			return false
		}
	}
	return true
}

func parseCount(text string) (int64, error) {
	if text == "" {
		return 1, nil
	}
	if count, err := strconv.ParseUint(text, 10, 63); err == nil {
		return int64(count), nil // unlike an expression, it may start with zeros
	}
	expr, err := classad.ParseOld(text)
	count, ok := classad.Eval(expr, nil).AsInt()
	if err != nil || !ok || count < 0 {
		return 0, fmt.Errorf("%s is not a number of jobs", quote(text))
	}
	return count, nil
}

// parseSource reads what follows the keyword. Its options come in any order.
func (q *queueSyntax) parseSource(text string) (err error) {
	for taken := true; taken && err == nil; {
		text, taken, err = q.cutOption(trim(text))
	}
	if q.operand = text; err == nil && text == "" {
		return fmt.Errorf("nothing follows %q", q.keyword)
	}
	return err
}

func (q *queueSyntax) cutOption(text string) (rest string, taken bool, err error) {
	if inside, after, closed := strings.Cut(text, "]"); closed && text[0] == '[' {
		// After "matching", a bracket may also open a pattern.
		if q.keyword != "matching" || strings.Trim(inside[1:], "-0123456789: ") == "" && (strings.Contains(inside, ":") || wordLength(after) == 0) {
			q.slice, err = parseSlice(inside[1:])
			return after, true, err
		}
	}
	length := wordLength(text)
	if rest = text[length:]; rest == "" || rest[0] == ',' {
		return text, false, nil
	}
	switch q.keyword + " " + strings.ToLower(text[:length]) {
	case "matching files", "matching file":
		q.kind = onlyFiles
	case "matching dirs", "matching dir":
		q.kind = onlyDirs
	case "matching any":
		q.kind = anyFile
	case "from table":
		q.table, rest, err = cutTableFormat(rest)
	default:
		return text, false, nil
	}
	return rest, true, err
}

// A slice chooses items as Python does. Its zero value chooses all.
type slice struct {
	start, stop, step int
	stops             bool
}

func parseSlice(text string) (s slice, err error) {
	targets := []*int{&s.start, &s.stop, &s.step}
	for i, field := range strings.SplitN(text, ":", len(targets)) {
		if field = trim(field); field == "" {
			continue
		}
		if *targets[i], err = strconv.Atoi(field); err != nil {
			return s, fmt.Errorf("%s is not a slice such as [2:10:2]", quote("["+text+"]"))
		}
		if targets[i] == &s.step && s.step < 1 {
			return s, errors.New("the step of a slice must be positive")
		}
		s.stops = s.stops || targets[i] == &s.stop
	}
	return s, nil
}

// over returns the index of the first of length items chosen, the stride, and how many are chosen.
func (s slice) over(length int) (first, step, count int) {
	clamp := func(i int) int {
		if i < 0 {
			i += length
		}
		return min(max(i, 0), length)
	}
	first, stop, step := clamp(s.start), length, max(s.step, 1)
	if s.stops {
		stop = clamp(s.stop)
	}
	if stop <= first {
		return first, step, 0
	}
	return first, step, (stop-first-1)/step + 1
}
