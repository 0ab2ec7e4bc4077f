package cmdline

import "strings"

// ForPrompt returns a word as a person must type it at cmd.exe's prompt for a program to get it unchanged.
func ForPrompt(word string) string {
	const special = `"%!^&|<>()`
	switch {
	case word != "" && !strings.ContainsAny(word, special+" \t,;="):
		return word
	case !strings.ContainsAny(word, `"%!`): // quotes protect the rest
		return enclose(word, "")
	}
	var text strings.Builder
	for _, c := range []byte(enclose(word, `\"`)) {
		if strings.IndexByte(special, c) >= 0 {
			text.WriteByte('^')
		}
		text.WriteByte(c)
	}
	return text.String()
}
