package ask

import (
	"encoding/json"

	"github.com/kuntur-htc/kuntur/internal/why"
)

// MarshalJSON gives the schema Why of the API's document, which `kuntur why --json` prints too.
func (a Answer) MarshalJSON() ([]byte, error) {
	type group struct {
		Count    int64    `json:"count"`
		Jobs     []string `json:"jobs"`
		Cause    string   `json:"cause"`
		Summary  string   `json:"summary"`
		Evidence []string `json:"evidence"`
		Remedy   string   `json:"remedy,omitempty"`
		Commands []string `json:"commands"`
	}
	groups := []group{}
	for _, g := range a.Groups {
		jobs, lines := []string{}, []string{}
		for _, id := range g.Examples() {
			jobs = append(jobs, id.String())
		}
		for _, command := range g.Commands {
			lines = append(lines, why.Explanation{Commands: [][]string{command}}.Shell())
		}
		groups = append(groups, group{g.Count, jobs, g.Cause, g.Summary, append([]string{}, g.Evidence...), g.Remedy, lines})
	}
	return json.Marshal(struct {
		Total  int64   `json:"total"`
		Groups []group `json:"groups"`
	}{a.Total, groups})
}
