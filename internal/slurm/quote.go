package slurm

import "strings"

// Quote makes one word for /bin/sh of any text without a NUL. The quotes close and reopen after a line break, so no line of
// a script starts with the text, where sbatch might read a directive, and none ends in CR LF, which sbatch refuses.
func Quote(word string) string {
	quoted := []byte{'\''}
	for _, c := range []byte(word) {
		switch c {
		case '\'':
			quoted = append(quoted, `'\''`...)
		case '\n', '\r':
			quoted = append(quoted, c, '\'', '\'')
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '\''))
}

// Command quotes each word, and joins them with spaces.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
