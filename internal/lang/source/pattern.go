package source

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression when it is first used, since every command pays for what packages do as they start.
func Pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
