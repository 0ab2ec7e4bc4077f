package transform

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

var verbs = []string{"set", "default", "evalset", "evaldefault", "evalmacro", "copy", "rename", "delete", "requirements", "universe", "name", "transform"}

func isVerb(word string) bool { return slices.Contains(verbs, word) }

// A statement is one line, with its macros expanded.
type statement struct {
	verb     string // in lower case
	name     string
	pattern  *regexp.Regexp // in place of the name
	target   string         // of a copy or a rename
	expr     *classad.Expr
	universe int64
}

// ParseUniverse reads a universe's name or number.
func ParseUniverse(text string) (int64, error) {
	if number, ok := map[string]int64{"vanilla": 5, "scheduler": 7, "grid": 9, "java": 10, "parallel": 11, "local": 12, "vm": 13}[strings.ToLower(text)]; ok {
		return number, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a universe", text)
	}
	return number, nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func parseStatement(line string) (s statement, err error) {
	verb, rest := cutWord(line)
	switch s.verb = strings.ToLower(verb); s.verb {
	case "name", "transform":
	case "requirements":
		s.expr, err = classad.ParseOld(rest)
	case "universe":
		s.universe, err = ParseUniverse(rest)
	case "set", "default", "evalset", "evaldefault", "evalmacro":
		if s.name, rest = cutWord(rest); !job.IsName(s.name) {
			return s, fmt.Errorf("%q is not a name", s.name)
		}
		s.expr, err = classad.ParseOld(strings.TrimPrefix(rest, "= "))
	case "copy", "rename", "delete":
		err = s.parseNames(rest)
	default:
		if nearest, ok := source.Nearest(s.verb, slices.Values(verbs)); ok {
			return s, fmt.Errorf("%s is not a transform command; did you mean %s?", verb, strings.ToUpper(nearest))
		}
		err = fmt.Errorf("%s is not a transform command", verb)
	}
	return s, err
}

func (s *statement) parseNames(text string) (err error) {
	if end := strings.LastIndexByte(text, '/'); strings.HasPrefix(text, "/") && end > 0 {
		_, s.target = cutWord(text[end:])
		if s.pattern, err = regexp.Compile("(?i)" + text[1:end]); err != nil {
			return err
		}
	} else if s.name, s.target = cutWord(text); !job.IsName(s.name) {
		return fmt.Errorf("%q is not a name", s.name)
	}
	if (s.verb == "delete") != (s.target == "") {
		return fmt.Errorf("DELETE takes one name, and COPY and RENAME two, not %q", text)
	}
	return nil
}

func (s statement) apply(ad *classad.Ad, env classad.Env) error {
	if strings.HasSuffix(s.verb, "default") && ad.Get(s.name) != nil && ad.Get(s.name).String() != "undefined" {
		return nil
	}
	switch s.verb {
	case "set", "default":
		ad.Set(s.name, s.expr)
	case "evalset", "evaldefault":
		ad.SetValue(s.name, env.Eval(s.expr))
	case "copy", "rename", "delete":
		return s.move(ad)
	}
	return nil
}

func (s statement) move(ad *classad.Ad) error {
	targets := map[string]string{}
	if s.pattern == nil {
		targets[s.name] = s.target
	} else {
		for name := range ad.All() {
			if groups := s.pattern.FindStringSubmatch(name); groups != nil {
				targets[name] = s.target
				for i, group := range groups {
					targets[name] = strings.ReplaceAll(targets[name], `\`+strconv.Itoa(i), group)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		expr, target := ad.Get(name), targets[name]
		if s.verb != "delete" && !job.IsName(target) {
			return fmt.Errorf("%q is not a name", target)
		}
		if s.verb != "copy" {
			ad.Delete(name)
		}
		if s.verb != "delete" && expr != nil {
			ad.Set(target, expr)
		}
	}
	return nil
}
