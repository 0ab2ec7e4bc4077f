package report

import (
	"bufio"
	"bytes"
	"cmp"

	"github.com/kuntur-htc/kuntur/classad"
)

const (
	xmlOpening  = "<classads>\n"
	jsonOpening = "[\n"
)

// An adPrinter prints whole ads, or some of their attributes.
type adPrinter struct {
	out    *bufio.Writer
	format classad.Format
	tool   Tool
	needs  []string
	keep   map[classad.Name]bool
	kept   map[string]bool // keep, by spellings seen so far

	writer  *classad.Writer // into text
	text    bytes.Buffer
	started bool
	err     error
}

func newAdPrinter(out *bufio.Writer, format classad.Format, tool Tool, attributes []string) *adPrinter {
	p := &adPrinter{out: out, format: format, tool: tool, needs: attributes, keep: map[classad.Name]bool{}, kept: map[string]bool{}}
	for _, name := range attributes {
		p.keep[classad.NameOf(name)] = true
	}
	p.writer = classad.NewWriter(&p.text, format)
	return p
}

func (p *adPrinter) Needs() []string { return p.needs }

func (p *adPrinter) Add(ad *classad.Ad) {
	if p.needs != nil {
		if ad = p.project(ad); ad.Len() == 0 && p.tool == Queue {
			return
		}
	}
	p.err = cmp.Or(p.err, p.writer.Write(ad))
	p.pass(p.tool != Queue)
}

// project keeps the ad's own spelling of each name.
func (p *adPrinter) project(ad *classad.Ad) *classad.Ad {
	part := classad.NewAd()
	for name, expr := range ad.All() {
		keep, known := p.kept[name]
		if !known {
			keep = p.keep[classad.NameOf(name)]
			p.kept[name] = keep
		}
		if keep {
			part.Set(name, expr)
		}
	}
	return part
}

func (p *adPrinter) Close() error {
	if p.tool == History && p.format == classad.JSON && !p.started {
		p.text.WriteString(jsonOpening + "]\n")
	}
	p.err = cmp.Or(p.err, p.writer.Close())
	p.pass(p.tool == History)
	return p.err
}

// pass moves what the writer wrote to the output.
func (p *adPrinter) pass(blankLineInXML bool) {
	text := p.text.Bytes()
	if p.format == classad.XML && p.tool == History && !p.started {
		text = bytes.Replace(text, []byte(xmlOpening), []byte(xmlOpening+"\n"), 1)
	}
	if p.format == classad.XML && blankLineInXML {
		text = append(text, '\n')
	}
	_, _ = p.out.Write(text) // the buffer keeps its error for Flush
	p.text.Reset()
	p.started = true
}
