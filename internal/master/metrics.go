package master

import (
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
)

func (m *master) measure(page metrics.Page) {
	m.roster.Lock()
	defer m.roster.Unlock()
	for name, wanted := range m.wanted {
		if c := m.children[name]; c != nil && c.serving {
			page.AddTo(metrics.ChildUp, layout.Title(name), 1)
		} else if wanted {
			page.AddTo(metrics.ChildUp, layout.Title(name), 0)
		}
	}
}
