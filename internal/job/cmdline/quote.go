package cmdline

import "strings"

// quote returns a word in the form that Microsoft's C library reads back.
func quote(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\n\v\r\"") {
		return word
	}
	return enclose(word, `\"`)
}

// enclose puts a word in quotes. Backslashes are special only before a quote, and are doubled there.
func enclose(word, innerQuote string) string {
	var text strings.Builder
	text.WriteByte('"')
	for {
		part, rest, more := strings.Cut(word, `"`)
		text.WriteString(part + part[len(strings.TrimRight(part, `\`)):])
		if !more {
			return text.String() + `"`
		}
		text.WriteString(innerQuote)
		word = rest
	}
}

// split returns the arguments in a text, as Microsoft's C library reads them.
func split(text string) (args []string) {
	var word strings.Builder
	started, quoted := false, false
	for text != "" {
		rest := strings.TrimLeft(text, `\`)
		backslashes := text[:len(text)-len(rest)]
		switch {
		case strings.HasPrefix(rest, `"`):
			word.WriteString(backslashes[:len(backslashes)/2])
			switch text, started = rest[1:], true; {
			case len(backslashes)%2 == 1:
				word.WriteByte('"')
			case quoted && strings.HasPrefix(text, `"`):
				word.WriteByte('"')
				text = text[1:]
			default:
				quoted = !quoted
			}
		case backslashes != "":
			word.WriteString(backslashes)
			text, started = rest, true
		case quoted || text[0] != ' ' && text[0] != '\t':
			word.WriteByte(text[0])
			text, started = text[1:], true
		default:
			if started {
				args = append(args, word.String())
				word.Reset()
			}
			text, started = text[1:], false
		}
	}
	if started {
		args = append(args, word.String())
	}
	return args
}
