package job

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// NiceGroup is the accounting group of jobs that take only what nobody else wants.
const NiceGroup = "nice-user"

// MaxSubmitter bounds the name that a job chooses to be accounted under.
const MaxSubmitter = 255

// Submitter returns the name that a job's usage is accounted under: its AccountingGroup in the domain
// of its user, who is given as owner@domain, or else that user.
func Submitter(ad classad.Scope, user string) string {
	has := Of(ad)
	name := strings.TrimSpace(has.Text("AccountingGroup"))
	if name == "" && has.Bool("NiceUser", false) {
		return NiceGroup + "." + user
	}
	if name == "" {
		return user
	}
	name = strings.ToValidUTF8(name[:min(len(name), MaxSubmitter)], "?")
	if at := strings.LastIndexByte(user, '@'); at >= 0 {
		return name + user[at:]
	}
	return name
}
