// Package usermap reads the map sets that the ClassAd function userMap() consults.
//
// A line of a map is a submap (* for the main one), a user, and that user's groups. The user is
// a name, or a /regular expression/ whose groups the third field may mention as \1 to \9.
package usermap

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Maps holds the rules of each map set and submap, under "set.submap" in lower case.
// Its Lookup fits [classad.Env].
type Maps map[string]*rules

type rules struct {
	names    map[string]rule
	patterns []rule
}

type rule struct {
	line   int
	groups string
	match  *classad.Ad // of a pattern: the arguments of regexps()
}

// Load reads the sets that SUBSYSTEM_CLASSAD_USER_MAP_NAMES lists. An error is a [source.Problems],
// and comes with every rule that could be read.
func Load(cfg *config.Config, subsystem string) (Maps, error) {
	maps := Maps{}
	var problems source.Problems
	for _, set := range cfg.List(subsystem + "_CLASSAD_USER_MAP_NAMES") {
		origin := "CLASSAD_USER_MAPDATA_" + set
		text := cfg.Get(origin)
		if path := cfg.Get("CLASSAD_USER_MAPFILE_" + set); path != "" {
			var err error
			if text, err = cfg.ReadFile(path); err != nil {
				problems.Add(source.Pos{File: path}, err.Error(), "check CLASSAD_USER_MAPFILE_"+set)
			}
			origin = path
		}
		maps.read(set, origin, text, &problems)
	}
	return maps, problems.Err()
}

func (m Maps) read(set, origin, text string, problems *source.Problems) {
	pos := source.Pos{File: origin}
	for line := range strings.Lines(text) {
		pos.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		submap, rest := field(line)
		isPattern := strings.HasPrefix(rest, "/")
		user, rest := field(rest)
		groups, _ := field(rest)
		r := rule{line: pos.Line, groups: groups}
		if isPattern {
			r.match = arguments(user, groups)
		}
		switch {
		case groups == "":
			problems.Add(pos, "this line does not have three fields", "write it like: * alice physics,chemistry")
		case isPattern && r.apply("").Kind() == classad.ErrorKind:
			problems.Add(pos, user+" is not a regular expression", "correct it, or quote it to match a name")
		default:
			m.add(strings.ToLower(set+"."+submap), user, r)
		}
	}
}

// field cuts off a word, "text in quotes" without them, or /a pattern/flags as it is.
func field(s string) (word, rest string) {
	end := 0
	if strings.HasPrefix(s, `"`) || strings.HasPrefix(s, "/") {
		for end = 1; end < len(s) && s[end] != s[0]; end++ {
			if s[end] == '\\' && end+1 < len(s) {
				end++
			}
		}
	}
	end += strings.IndexAny(s[end:]+" ", " \t")
	word, rest = s[:end], strings.TrimLeft(s[end:], " \t")
	if quoted, ok := strings.CutPrefix(word, `"`); ok {
		word = strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `\"`, `"`)
	}
	return word, rest
}

func arguments(pattern, groups string) *classad.Ad {
	ad := classad.NewAd()
	if end := strings.LastIndexByte(pattern, '/'); end > 0 {
		ad.SetValue("Pattern", classad.String(pattern[1:end]))
		ad.SetValue("Options", classad.String(pattern[end+1:]))
	} else {
		ad.SetValue("Pattern", classad.Error())
	}
	ad.SetValue("Groups", classad.String(groups))
	ad.Set("Result", classad.MustParse(`regexp(Pattern, User, Options) ? regexps(Pattern, User, Groups, Options) : undefined`))
	return ad
}

func (r rule) apply(user string) classad.Value {
	ad := r.match.Child()
	ad.SetValue("User", classad.String(user))
	return ad.Eval("Result")
}

func (m Maps) add(key, user string, r rule) {
	if m[key] == nil {
		m[key] = &rules{names: map[string]rule{}}
	}
	if r.match != nil {
		m[key].patterns = append(m[key].patterns, r)
	} else if _, ok := m[key].names[user]; !ok {
		m[key].names[user] = r
	}
}

// Lookup returns the groups of the first line that fits the user. The set may be "set.submap".
func (m Maps) Lookup(set, user string) (groups string, ok bool) {
	if !strings.Contains(set, ".") {
		set += ".*"
	}
	rules := m[strings.ToLower(set)]
	if rules == nil {
		return "", false
	}
	named, ok := rules.names[user]
	for _, r := range rules.patterns {
		if ok && r.line > named.line {
			break
		}
		if groups, ok := r.apply(user).AsString(); ok {
			return groups, true
		}
	}
	return named.groups, ok
}
