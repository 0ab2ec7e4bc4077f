// Package words splits and joins a job's arguments and environment.
//
// Each has two syntaxes, and a job attribute for each. The new one (Arguments, Environment)
// separates words with white space, groups with single quotes, and writes a quote inside a group
// as two. The old one has no quoting: Args separates with white space, and Env with semicolons.
// The double quotes that mark the new syntax in a submit file are not part of either: see [Enclose].
package words

import (
	"errors"
	"fmt"
	"strings"
)

const blanks = " \t\r\n"

func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' }

// SplitArguments returns the words of an Arguments attribute.
func SplitArguments(v2 string) ([]string, error) {
	var words []string
	for {
		if v2 = strings.TrimLeft(v2, blanks); v2 == "" {
			return words, nil
		}
		word, rest, err := cutWord(v2)
		if err != nil {
			return nil, err
		}
		words, v2 = append(words, word), rest
	}
}

// cutWord removes the quoting from the word that text starts with.
func cutWord(text string) (word, rest string, err error) {
	end := strings.IndexAny(text, blanks+"'")
	if end < 0 {
		return text, "", nil
	}
	if text[end] != '\'' {
		return text[:end], text[end:], nil
	}
	plain, quoted := []byte(text[:end]), false
	for ; end < len(text) && (quoted || !isBlank(rune(text[end]))); end++ {
		switch {
		case text[end] != '\'':
			plain = append(plain, text[end])
		case quoted && strings.HasPrefix(text[end:], "''"):
			plain = append(plain, '\'')
			end++
		default:
			quoted = !quoted
		}
	}
	if quoted {
		return "", "", errors.New("a single quote is not closed")
	}
	return string(plain), text[end:], nil
}

// JoinArguments is the inverse of [SplitArguments]. Like HTCondor, it quotes only the characters
// that need it.
func JoinArguments(words []string) string {
	if len(words) == 1 && words[0] != "" && !strings.ContainsAny(words[0], blanks+"'") {
		return words[0]
	}
	var text []byte
	for i, word := range words {
		if i > 0 {
			text = append(text, ' ')
		}
		text = appendQuoted(text, word)
	}
	return string(text)
}

func appendQuoted(text []byte, word string) []byte {
	if word == "" {
		return append(text, "''"...)
	}
	quoted := false
	for _, c := range []byte(word) {
		if special := c == '\'' || isBlank(rune(c)); special != quoted {
			text, quoted = append(text, '\''), special
		}
		if text = append(text, c); c == '\'' {
			text = append(text, c)
		}
	}
	if quoted {
		text = append(text, '\'')
	}
	return text
}

// Enclose puts text of the new syntax between the double quotes that mark it, and doubles those that it has.
func Enclose(v2 string) string { return `"` + strings.ReplaceAll(v2, `"`, `""`) + `"` }

// Enclosed is the inverse of [Enclose]. It returns any other text as it is, and false.
func Enclosed(text string) (v2 string, ok bool) {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text, false
	}
	return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`), true
}

// SplitEither splits text by the new syntax if it is enclosed, and otherwise by the old.
func SplitEither(text string, v2 func(string) ([]string, error), v1 func(string) []string) ([]string, error) {
	if inner, ok := Enclosed(text); ok {
		return v2(inner)
	}
	return v1(text), nil
}

// SplitArgs returns the words of an Args attribute.
func SplitArgs(v1 string) []string { return strings.FieldsFunc(v1, isBlank) }

// SplitEnvironment returns the NAME=value entries of an Environment attribute.
func SplitEnvironment(v2 string) ([]string, error) {
	entries, err := SplitArguments(v2)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := CheckEntry(entry); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// CheckEntry says why entry is not NAME=value. A $$() substitution may yet become one.
func CheckEntry(entry string) error {
	if strings.IndexByte(entry, '=') > 0 || strings.HasPrefix(entry, "$$(") {
		return nil
	}
	return fmt.Errorf("%q is not of the form NAME=value", entry)
}

// JoinEnvironment is the inverse of [SplitEnvironment].
func JoinEnvironment(entries []string) string { return JoinArguments(entries) }

// SplitEnv returns the entries of an Env attribute, which are NAME=value if it is well formed.
// A leading vertical bar, as Windows wrote it, makes that the separator.
func SplitEnv(v1 string) []string {
	separator := ";"
	if strings.HasPrefix(v1, "|") {
		separator = "|"
	}
	var entries []string
	for entry := range strings.SplitSeq(v1, separator) {
		if entry = strings.TrimLeft(entry, blanks); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
