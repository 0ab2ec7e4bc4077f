package job

import "iter"

// Unquoted yields the position of each byte of an expression that follows no open quote, and how many brackets enclose it.
// A bracket is outside its own pair.
func Unquoted(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		depth, quote := 0, byte(0)
		for at := 0; at < len(text); at++ {
			c, around := text[at], depth
			switch {
			case quote != 0 && c == '\\':
				at++
				continue
			case quote != 0:
				if c == quote {
					quote = 0
				}
				continue
			case c == '"' || c == '\'':
				quote = c
			case c == '(' || c == '[' || c == '{':
				depth++
			case c == ')' || c == ']' || c == '}':
				depth--
			}
			if !yield(at, min(around, depth)) {
				return
			}
		}
	}
}
