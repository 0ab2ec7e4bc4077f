package cmdline

import (
	"cmp"
	"slices"
	"strings"
)

// machineVariables describe the system. Without SystemRoot, for one, no socket can be opened.
var machineVariables = []string{
	"ALLUSERSPROFILE", "CommonProgramFiles", "CommonProgramFiles(x86)", "CommonProgramW6432", "COMPUTERNAME", "ComSpec", "DriverData",
	"NUMBER_OF_PROCESSORS", "OS", "Path", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROCESSOR_IDENTIFIER", "PROCESSOR_LEVEL", "PROCESSOR_REVISION",
	"ProgramData", "ProgramFiles", "ProgramFiles(x86)", "ProgramW6432", "PSModulePath", "PUBLIC", "SystemDrive", "SystemRoot", "windir",
}

// profileVariables name the places where programs keep a user's settings.
var profileVariables = []string{"USERPROFILE", "APPDATA", "LOCALAPPDATA"}

var userVariables = []string{"HOMEDRIVE", "HOMEPATH", "USERDOMAIN", "USERNAME", "TEMP", "TMP"}

// Essentials returns those of a process's variables that it passes on to every job. What is its user's own is left
// out for a job that runs as someone else.
func Essentials(env []string, sameUser bool) (kept []string) {
	names := machineVariables
	if sameUser {
		names = slices.Concat(names, profileVariables, userVariables)
	}
	for _, name := range names {
		if text := value(env, name); text != "" {
			kept = append(kept, name+"="+text)
		}
	}
	return kept
}

// Environment returns a job's variables over the essentials of the process that starts it. A job whose user has no
// profile keeps its settings in its scratch directory.
func Environment(own, starters []string) []string {
	var profile []string
	if scratch := value(own, "_CONDOR_SCRATCH_DIR"); scratch != "" {
		for _, name := range profileVariables {
			profile = append(profile, name+"="+scratch)
		}
	}
	// What getenv brings from Unix would only hide every command.
	own = slices.DeleteFunc(slices.Clone(own), func(entry string) bool { return strings.HasPrefix(entry, "PATH=/") })
	return settle(slices.Concat(profile, Essentials(starters, true), own))
}

// settle keeps the last of the entries whose names differ only in case, and sorts them as CreateProcess wants.
func settle(env []string) []string {
	slices.Reverse(env)
	slices.SortStableFunc(env, func(a, b string) int { return cmp.Compare(nameOf(a), nameOf(b)) })
	return slices.CompactFunc(env, func(a, b string) bool { return nameOf(a) == nameOf(b) })
}

// nameOf allows for names such as =C:, in which cmd.exe keeps each drive's directory.
func nameOf(entry string) string {
	first := min(len(entry), 1)
	name, _, _ := strings.Cut(entry[first:], "=")
	return strings.ToUpper(entry[:first] + name)
}

func value(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, text, _ := strings.Cut(entry, "="); name != "" && strings.EqualFold(key, name) {
			return text
		}
	}
	return ""
}

func systemRoot(env []string) string { return cmp.Or(value(env, "SystemRoot"), `C:\Windows`) }

func system32(env []string) string { return systemRoot(env) + `\System32` }
