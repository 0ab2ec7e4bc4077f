package doctor

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/doctor"
)

// A check is a section, as --json prints it.
type check struct {
	Name     string    `json:"name"`
	Verdict  string    `json:"verdict"`
	Summary  string    `json:"summary,omitempty"`
	Problems []problem `json:"problems"`
}

type problem struct {
	Warning bool   `json:"warning"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy,omitempty"`
}

func checks(sections []doctor.Section) []check {
	all := make([]check, len(sections))
	for i, s := range sections {
		all[i] = check{strings.ToLower(s.Name), strings.ToLower(s.Verdict()), s.Summary, make([]problem, len(s.Problems))}
		for j, p := range s.Problems {
			all[i].Problems[j] = problem{p.Warning, p.Pos.File, p.Pos.Line, p.Cause, p.Remedy}
		}
	}
	return all
}
