package macro

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
)

// ScriptRules returns what the table says of running scripts on Windows, given a way to ask it for a value.
func (t *Table) ScriptRules(get func(name string) string) cmdline.Rules {
	allowed, err := Bool(get("ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES"))
	rules := cmdline.Rules{NoScripts: err == nil && !allowed, Verbs: map[string]string{}}
	for _, d := range t.Definitions() {
		name := d.Name[strings.LastIndexByte(d.Name, '.')+1:] // without a subsystem
		if extension, ok := cmdline.VerbKnob(name); ok {
			rules.Verbs[extension] = get(name)
		}
	}
	return rules
}
