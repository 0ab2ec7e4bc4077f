package main

import (
	"fmt"
	"strings"
)

type page struct{ strings.Builder }

func newPage(title, introduction string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- Written by `%s`. Change the code, and run that. -->\n# %s\n\n%s\n", regenerate, title, introduction)
	return p
}

func (p *page) heading(text string) { fmt.Fprintf(p, "\n## %s\n", text) }

func (p *page) table(columns ...string) {
	fmt.Fprintf(p, "\n| %s |\n%s|\n", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	p.WriteString("|\n")
}

func (p *page) verbatim(text string) { fmt.Fprintf(p, "\n```text\n%s\n```\n", strings.TrimSpace(text)) }

// code sets each text as code, and joins them with commas.
func code(texts ...string) string {
	if joined := strings.Join(texts, "`, `"); joined != "" {
		return "`" + joined + "`"
	}
	return ""
}

// prose keeps Markdown from taking a text's marks for its own.
var prose = strings.NewReplacer("<", `\<`, "*", `\*`, " _", ` \_`).Replace
