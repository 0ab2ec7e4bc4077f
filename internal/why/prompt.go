package why

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
)

// forPrompt returns a command for cmd.exe, which has other names for the few of Unix's tools that a remedy uses.
func forPrompt(command []string) string {
	name, args := command[0], command[1:]
	switch name {
	case "mkdir":
		args = args[1:] // it needs no -p
	case "tail":
		name = "type"
	case "rm":
		name = "del"
	}
	words := []string{name}
	for _, word := range args {
		words = append(words, cmdline.ForPrompt(Printable(word)))
	}
	return strings.Join(words, " ")
}
