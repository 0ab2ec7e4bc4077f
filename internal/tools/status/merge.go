package status

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A merger prints up to three tables: the slots that only the query has, those that a file has too, and the file's others.
type merger struct {
	*options
	out     *bufio.Writer
	call    *cli.Call
	needs   []string
	filed   []*classad.Ad
	queried []*classad.Ad
}

func (o *options) newMerger(out *bufio.Writer, call *cli.Call, printer report.Printer) (*merger, error) {
	filed, err := o.merge.Read(call.Stdin)
	needs := report.Sorted(printer, o.keys).Needs() // the keys are compared even with -sort no
	return &merger{options: o, out: out, call: call, needs: needs, filed: filed}, err
}

func (m *merger) Needs() []string    { return m.needs }
func (m *merger) Add(ad *classad.Ad) { m.queried = append(m.queried, ad) }

func (m *merger) key(ad *classad.Ad) string {
	var key strings.Builder
	for _, k := range m.keys {
		fmt.Fprintln(&key, classad.Eval(k.Expr, ad))
	}
	return key.String()
}

// split parts some ads by whether the others have one with the same key.
func (m *merger) split(ads, others []*classad.Ad) (alone, shared []*classad.Ad) {
	known := map[string]bool{}
	for _, ad := range others {
		known[m.key(ad)] = true
	}
	for _, ad := range ads {
		if known[m.key(ad)] {
			shared = append(shared, ad)
		} else {
			alone = append(alone, ad)
		}
	}
	return alone, shared
}

func (m *merger) Close() error {
	queryOnly, both := m.split(m.queried, m.filed)
	fileOnly, _ := m.split(m.filed, m.queried)
	inJSON, between := m.output.Format() == classad.JSON, ""
	if inJSON {
		fmt.Fprintln(m.out, "{")
		defer fmt.Fprint(m.out, "\n}\n")
	}
	for _, part := range []struct {
		label, found string
		ads          []*classad.Ad
	}{
		{"query-only", "only in the query", queryOnly},
		{"both", "in both the query and in '" + m.merge.Path + "'", both},
		{"file-only", "only in '" + m.merge.Path + "'", fileOnly},
	} {
		switch {
		case part.ads == nil:
			continue
		case inJSON:
			fmt.Fprintf(m.out, "%s%q: ", between, part.label)
			between = ",\n"
		default:
			fmt.Fprintf(m.out, "%sThe following ads were found %s:\n", between, part.found)
			between = "\n"
		}
		printer := m.printer(m.out, m.call)
		for _, ad := range part.ads {
			printer.Add(ad)
		}
		if err := printer.Close(); err != nil {
			return err
		}
	}
	return nil
}
