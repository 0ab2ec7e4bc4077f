package macro

import (
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

// pathOptions are the letters that may follow $F.
const pathOptions = "fpduwnxbqa"

// pathParts is $F with the given letters. Dir is what "f" makes the path absolute against.
func pathParts(path, options, dir string) string {
	has := func(letters string) bool { return strings.ContainsAny(options, letters) }
	path = unquote(path)
	if style := paths.StyleOf(dir); has("f") && dir != "" {
		path = style.Resolve(dir, strings.TrimPrefix(style.Slashed(path), "./"))
	}
	if has("u") {
		path = strings.ReplaceAll(path, `\`, "/")
	}
	if has("pdnx") {
		path = selectParts(path, options)
	}
	if has("w") {
		path = strings.ReplaceAll(path, "/", `\`)
	}
	switch {
	case has("q") && has("a"):
		return "'" + path + "'"
	case has("q"):
		return `"` + path + `"`
	}
	return path
}

func selectParts(path, options string) string {
	has := func(letters string) bool { return strings.ContainsAny(options, letters) }
	dir, name := splitPath(path)
	extension := ""
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		name, extension = name[:dot], name[dot:]
	}
	switch {
	case has("d"):
		dir = lastDirectories(dir, strings.Count(options, "d"))
	case !has("p"):
		dir = ""
	}
	switch {
	case !has("nx") && has("b") && dir != "":
		return dir[:len(dir)-1]
	case !has("nx"):
		return dir
	case !has("x"):
		return dir + name
	case has("n") || dir != "":
		return dir + name + extension
	case has("b"):
		return strings.TrimPrefix(extension, ".")
	}
	return extension
}

// splitPath cuts after the last separator.
func splitPath(path string) (dir, name string) {
	i := len(path)
	for i > 0 && !os.IsPathSeparator(path[i-1]) {
		i--
	}
	return path[:i], path[i:]
}

// lastDirectories returns the last few elements of dir, which is empty or ends in a separator.
func lastDirectories(dir string, count int) string {
	head := dir
	for ; count > 0 && head != ""; count-- {
		head, _ = splitPath(head[:len(head)-1])
	}
	return dir[len(head):]
}

func unquote(text string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}

func (e *expansion) basename(body string) (string, error) {
	argument, suffix, _ := strings.Cut(body, ",")
	path, err := e.operand(argument)
	_, name := splitPath(unquote(path))
	suffix = trim(suffix)
	if stem := len(name) - len(suffix); stem >= 0 && strings.EqualFold(name[stem:], suffix) {
		name = name[:stem]
	}
	return name, err
}
