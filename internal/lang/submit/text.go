package submit

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const (
	// blanks is ASCII white space. Other bytes may be part of a character in an unknown encoding.
	blanks     = " \t\r\n\f\v"
	separators = blanks + ","
)

func trim(text string) string {
	if text == "" || text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, blanks)
}

// splitList splits at commas and blanks.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

// splitAt splits at one separator, so that the items may hold blanks. It drops empty ones.
func splitAt(text, separator string) (items []string) {
	for item := range strings.SplitSeq(text, separator) {
		if item = trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// unquote removes a pair of double quotes from around text.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

// quote shows a user's text in a message.
func quote(text string) string {
	return `"` + strings.ReplaceAll(unquote(source.Excerpt(text, 200)), "\n", " ") + `"`
}

func isIdentifier(word string) bool {
	for i, c := range []byte(word) {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return word != ""
}

// isAmong reports whether word is one of the blank-separated choices, in any letter case.
func isAmong(word, choices string) bool {
	for choice := range strings.FieldsSeq(choices) {
		if strings.EqualFold(word, choice) {
			return true
		}
	}
	return false
}

// sortedSet sorts names and drops repeats, both without regard to letter case.
func sortedSet(names []string) []string {
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.CompactFunc(names, strings.EqualFold)
}

func cutPrefixFold(text, prefix string) (rest string, found bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}
