package sweep

import (
	"slices"
	"strconv"
	"strings"
)

// scriptArgv returns the words that run a script. Each placeholder becomes a positional parameter, and its own word
// after the script, so a shell never reads an item as code, even where the quoting around it is misjudged.
func scriptArgv(script template, lists int) []string {
	var text strings.Builder
	var parameters []string
	var open nesting
	for _, p := range script {
		if !p.placeholder {
			text.WriteString(p.text)
			open.read(p.text)
			continue
		}
		words := []string{p.text}
		if p.list == 0 && p.form != "#" && lists > 1 {
			words = make([]string, lists)
			for i := range words {
				words[i] = "{" + strconv.Itoa(i+1) + p.form + "}"
			}
		}
		for i, word := range words {
			if !slices.Contains(parameters, word) {
				parameters = append(parameters, word)
			}
			words[i] = open.reference(slices.Index(parameters, word) + 1)
		}
		text.WriteString(strings.Join(words, " "))
	}
	return append([]string{shell, "-c", text.String(), "sh"}, parameters...)
}

// nesting holds the quotes and parentheses that are open at some point of a script.
type nesting []byte

// arithmetic stands for each of the two parentheses of $(( )), and for those inside.
const arithmetic = '+'

func (n nesting) top() byte {
	if len(n) == 0 {
		return 0
	}
	return n[len(n)-1]
}

func (n *nesting) read(text string) {
	for i := 0; i < len(text); i++ {
		switch c, top := text[i], n.top(); {
		case c == top && strings.IndexByte("'\"`", c) >= 0, c == ')' && (top == '(' || top == arithmetic):
			*n = (*n)[:len(*n)-1]
		case top == '\'':
		case c == '\\':
			i++
		case strings.HasPrefix(text[i:], "$(("):
			*n, i = append(*n, arithmetic, arithmetic), i+2
		case strings.HasPrefix(text[i:], "$("):
			*n, i = append(*n, '('), i+1
		case c == '(' && top == arithmetic:
			*n = append(*n, arithmetic)
		case c == '`', top != '"' && (c == '\'' || c == '"' || c == '('):
			*n = append(*n, c)
		}
	}
}

// reference returns what stands for a positional parameter here, as one word or a part of one.
func (n nesting) reference(number int) string {
	parameter := "${" + strconv.Itoa(number) + "}"
	switch n.top() {
	case '"', arithmetic:
		return parameter
	case '\'':
		return `'"` + parameter + `"'`
	}
	return `"` + parameter + `"`
}
