package submit

import "strings"

// SetsAttribute reports whether some submit command sets an attribute, in any letter case.
func SetsAttribute(name string) bool { return commandSetting(name) != nil }

// AttributeOf returns the main attribute that a submit command sets, or "".
func AttributeOf(command string) string {
	if c := findCommand(strings.ToLower(command)); c != nil {
		return c.attribute
	}
	return ""
}
