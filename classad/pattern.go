package classad

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// options is a set of the letters that modify a regular expression.
type options uint8

const (
	foldCase options = 1 << iota
	multiLine
	dotAll
	extended
	fullText
	everyMatch

	optionLetters = "imsxfg"
	compileTime   = foldCase | multiLine | dotAll | extended
)

func optionsOf(args []Value, i int) (opts options) {
	for _, c := range []byte(optional(args, i, "")) {
		if bit := strings.IndexByte(optionLetters, lower(c)); bit >= 0 {
			opts |= 1 << bit
		}
	}
	return opts
}

const (
	// maxPatternBytes bounds compiling, which is not linear in either engine.
	maxPatternBytes = 64 << 10
	// maxBacktracking is how long one evaluation may spend in the backtracking engine.
	maxBacktracking = 500 * time.Millisecond
	// workPerStep converts the linear engine's worst case, instructions times bytes, into steps.
	workPerStep = 256
	// maxRescanned is the longest text in which the linear engine looks for every match:
	// each search may read to the end.
	maxRescanned = 1024
	// maxCachedSize bounds the cache by the sizes of its patterns, each of which counts at least minPatternSize.
	maxCachedSize  = 1 << 18
	minPatternSize = 256
)

// A pattern is a compiled regular expression in PCRE's dialect. Go's engine, which takes linear
// time, runs it where it can. As in HTCondor it matches bytes, which both engines see as Latin-1.
type pattern struct {
	linear       *regexp.Regexp         // nil if it needs backtracking, or would be too large
	backtracking func() *regexp2.Regexp // nil if it is malformed
	size         int
	anchorsEnd   bool // it may hold a $, which Go's engine does not match before a final newline
}

type patternKey struct {
	text string
	opts options
}

// patterns caches what evaluations have compiled. It is emptied when it is full.
var patterns struct {
	sync.RWMutex
	compiled map[patternKey]*pattern
	size     int
}

// compile returns nil for a malformed pattern.
func (ev *evaluator) compile(text string, opts options) *pattern {
	if len(text) > maxPatternBytes || !ev.spend(len(text)) { // whether cached or not, so that the result does not depend on that
		return nil
	}
	key := patternKey{text, opts & compileTime}
	patterns.RLock()
	p := patterns.compiled[key]
	patterns.RUnlock()
	if p == nil {
		key.text = strings.Clone(text)
		p = newPattern(key)
		cachePattern(key, p)
	}
	if !ev.spend(p.size/2) || p.linear == nil && p.backtracking() == nil {
		return nil
	}
	return p
}

func cachePattern(key patternKey, p *pattern) {
	patterns.Lock()
	defer patterns.Unlock()
	if patterns.compiled == nil || patterns.size > maxCachedSize {
		patterns.compiled, patterns.size = map[patternKey]*pattern{}, 0
	}
	patterns.compiled[key] = p
	patterns.size += max(minPatternSize, p.size, len(key.text))
}

func newPattern(key patternKey) *pattern {
	source := latin1(key.text)
	for bit := range 4 {
		if key.opts&(1<<bit) != 0 {
			source = "(?" + optionLetters[bit:bit+1] + ")" + source
		}
	}
	p := &pattern{anchorsEnd: strings.Contains(source, "$")}
	p.backtracking = sync.OnceValue(func() *regexp2.Regexp { return compileBacktracking(source) })
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		// Each instruction may hold a copy of every group's offsets.
		if size := int64(programSize(tree)) * int64(1+tree.MaxCap()/8); size <= maxCachedSize {
			p.size = int(size)
			p.linear, _ = regexp.Compile(source)
		}
	}
	return p
}

// programSize estimates the instructions that a pattern compiles to.
func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	return size * max(1, tree.Min, tree.Max)
}

func compileBacktracking(source string) *regexp2.Regexp {
	source, ok := fromPCRE(source)
	if !ok {
		return nil
	}
	re, err := regexp2.Compile(source, regexp2.RE2, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil
	}
	re.MatchTimeout = maxBacktracking
	return re
}

// fromPCRE respells what regexp2 reads otherwise than PCRE. It refuses an escape that regexp2
// would take for a plain letter, and a pattern nested too deeply for it.
func fromPCRE(source string) (string, bool) {
	var b strings.Builder
	inClass, depth := false, 0
	for len(source) > 0 {
		part := nextPart(source, inClass)
		source = source[len(part):]
		switch {
		case part[0] == '\\' && len(part) > 1 && isLetter(part[1]):
			if part = respellEscape(part, inClass); part == "" {
				return "", false
			}
		case inClass && part == "[":
			part = `\[`
		case inClass:
			inClass = part != "]"
		case part[0] == '[':
			inClass = true
		case part == "$":
			part = `(?:$|(?=\n\z))`
		case part == ")":
			depth--
		case part == "(":
			if depth++; depth > maxNesting {
				return "", false
			}
		}
		b.WriteString(part)
	}
	return b.String(), true
}

// nextPart returns an escape, a quotation, the opening of a class, a named class, or else one byte.
func nextPart(s string, inClass bool) string {
	through := func(end string) string {
		_, rest, _ := strings.Cut(s, end)
		return s[:len(s)-len(rest)]
	}
	switch {
	case strings.HasPrefix(s, `\Q`):
		return through(`\E`)
	case strings.HasPrefix(s, `\g{`) || strings.HasPrefix(s, `\k{`):
		return through("}")
	case strings.HasPrefix(s, `\g`):
		return s[:skip(s, 2, isDigit)]
	case s[0] == '\\' && len(s) > 1:
		return s[:2]
	case inClass && strings.HasPrefix(s, "[:"):
		return through(":]")
	case !inClass && (strings.HasPrefix(s, "[]") || strings.HasPrefix(s, "[^]")):
		return through("]")
	}
	return s[:1]
}

func respellEscape(escape string, inClass bool) string {
	switch letter := escape[1]; {
	case len(escape) > 2 && (letter == 'g' || letter == 'k'):
		return `\k<` + strings.Trim(escape[2:], "{}") + ">"
	case letter == 'b' && !inClass: // its own \b takes accented letters for part of a word
		return `(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`
	case letter == 'B':
		return `(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))`
	case strings.IndexByte("aAbcdDeEfGknpPQrsStvwWxzZ_", letter) >= 0:
		return escape
	case letter == 'h' && inClass:
		return `\t\x20`
	case inClass:
		return ""
	}
	return map[string]string{`\h`: `[\t ]`, `\H`: `[^\t ]`, `\N`: `[^\n]`, `\R`: `(?>\r\n|[\n-\r])`}[escape]
}

func isASCII(s string) bool {
	return skip(s, 0, func(c byte) bool { return c < utf8.RuneSelf }) == len(s)
}

func runesOf(s string) []rune {
	runes := make([]rune, len(s))
	for i := range runes {
		runes[i] = rune(s[i])
	}
	return runes
}

func latin1(s string) string {
	if isASCII(s) {
		return s
	}
	return string(runesOf(s))
}

// linearFor reports whether Go's engine can search the text, and if so pays for that.
func (ev *evaluator) linearFor(p *pattern, text string) bool {
	if p.linear == nil || p.anchorsEnd && strings.HasSuffix(text, "\n") {
		return false
	}
	return ev.spend(1 + int(min(maxSteps, int64(p.size)*int64(len(text))/workPerStep)))
}

func (ev *evaluator) match(p *pattern, text string) Value {
	switch {
	case p == nil:
		return Error()
	case ev.linearFor(p, text):
		return Bool(p.linear.MatchString(latin1(text)))
	}
	return Bool(ev.backtrack(p, text, false) != nil)
}

// find returns the offsets of the groups of the first match, or of every match.
func (ev *evaluator) find(p *pattern, text string, every bool) [][]int {
	switch {
	case !isASCII(text) || every && len(text) > maxRescanned || !ev.linearFor(p, text):
		return ev.backtrack(p, text, every)
	case every:
		return p.linear.FindAllStringSubmatchIndex(text, -1)
	}
	return p.linear.FindAllStringSubmatchIndex(text, 1)
}

// backtrack is find by the other engine, whose time counts towards the limit on steps.
func (ev *evaluator) backtrack(p *pattern, text string, every bool) (matches [][]int) {
	if !ev.spend(1+len(text)/bytesPerStep) || p.backtracking() == nil {
		ev.abort()
		return nil
	}
	const groupsInTemplate = 10
	start := time.Now()
	err := p.backtracking().FindRunesMatches(runesOf(text), 0, func(m regexp2.MatchView) bool {
		var groups []int
		for group := range min(m.GroupCount(), groupsInTemplate) {
			offset, length, ok := m.GroupRange(group)
			if !ok {
				offset, length = -1, 0
			}
			groups = append(groups, offset, offset+length)
		}
		matches = append(matches, groups)
		return every && ev.spend(1) && time.Since(start) < maxBacktracking
	})
	if ev.spend(int(time.Since(start) / (maxBacktracking / maxSteps))); err != nil {
		ev.abort()
	}
	return matches
}
