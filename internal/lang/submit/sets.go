package submit

// SetsAttribute reports whether some submit command sets an attribute, in any letter case.
func SetsAttribute(name string) bool { return commandSetting(name) != nil }
