package layout

import "strings"

// Title returns what Kuntur calls a daemon, given its argv[0]: master, manager, schedd, startd or starter.
func Title(daemon string) string {
	if daemon == Manager {
		return "manager"
	}
	return Role(daemon)
}

// Titled returns the argv[0] of the daemon that a user means by a word, or "" if that is none.
func Titled(word string) string {
	if strings.EqualFold(word, Title(Manager)) {
		return Manager
	}
	return DaemonFor(word)
}
