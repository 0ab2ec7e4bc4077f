package main

import (
	"cmp"

	"github.com/kuntur-htc/kuntur/internal/metrics"
)

func metricsPage() *page {
	p, daemon := newPage("Metrics", "[Monitoring](../metrics.md) says how to have Prometheus collect these."), ""
	for i, m := range metrics.All() {
		if i == 0 || m.Daemon() != daemon {
			daemon = m.Daemon()
			p.heading("From the " + cmp.Or(daemon, "processes of all daemons"))
			p.table("Metric", "Type", "Label", "Meaning")
		}
		label := code(m.Label)
		if len(m.Values) > 0 {
			label += ": " + code(m.Values...)
		}
		p.row(code(m.Name), m.Type, label, prose(m.Help))
	}
	return p
}
