package job

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Windows is the OpSys of every version of it.
const Windows = "WINDOWS"

// maxPlatformDepth bounds the search of an expression. What is nested deeper is taken to say nothing of the platform.
const maxPlatformDepth = 16

func isOpSys(r classad.Reference) bool { return strings.HasPrefix(r.Name.String(), "opsys") }

// NeedsWindows reports whether requirements say that only Windows will do.
func NeedsWindows(requirements *classad.Expr) bool { return needsWindows(requirements, 0) }

func needsWindows(e *classad.Expr, depth int) bool {
	if e == nil || depth > maxPlatformDepth {
		return false
	}
	switch operator, operands := e.Operands(); operator {
	case "&&":
		return slices.ContainsFunc(operands, func(e *classad.Expr) bool { return needsWindows(e, depth+1) })
	case "||":
		return !slices.ContainsFunc(operands, func(e *classad.Expr) bool { return !needsWindows(e, depth+1) })
	case "==", "=?=":
		for i, side := range operands {
			value, _ := operands[1-i].Constant()
			name, _ := value.AsString()
			if r, ok := side.Reference(); ok && isOpSys(r) && strings.HasPrefix(strings.ToUpper(name), "WIN") {
				return true
			}
		}
	}
	return false
}

// oldWindows finds the values that OpSys had before Condor 7.7, which carried the version of Windows NT.
var oldWindows = source.Pattern(`(?i)\bWINNT([4-6])([0-3])\b`)

// A Renaming brings requirements that name old versions of Windows up to date.
type Renaming struct {
	Names  []string      // the old ones, in upper case
	Modern *classad.Expr // the whole expression as it is written today
}

// RenameWindows reports whether requirements compare OpSys with a name such as WINNT61, which no machine has any more.
func RenameWindows(requirements *classad.Expr) (r Renaming, found bool) {
	if requirements == nil {
		return r, false
	}
	text := r.rewrite(requirements, 0)
	if len(r.Names) == 0 {
		return r, false
	}
	var err error
	r.Modern, err = classad.Parse(text)
	return r, err == nil
}

// rewrite returns the text of an expression under the new names. Alternatives that have become the same are given once.
func (r *Renaming) rewrite(e *classad.Expr, depth int) string {
	text := e.String()
	if !strings.Contains(strings.ToUpper(text), "WINNT") {
		return text
	}
	operator, operands := e.Operands()
	if operator != "&&" && operator != "||" || depth > maxPlatformDepth {
		return r.rename(e, text)
	}
	var parts []string
	seen := map[string]bool{}
	for _, operand := range operands {
		part := r.rewrite(operand, depth+1)
		if key := strings.Trim(part, "()"); !seen[key] {
			seen[key], parts = true, append(parts, part)
		}
	}
	if text = strings.Join(parts, " "+operator+" "); depth > 0 && len(parts) > 1 {
		return "(" + text + ")"
	}
	return text
}

func (r *Renaming) rename(e *classad.Expr, text string) string {
	modern := ""
	for reference := range e.References() {
		if reference.Name.String() == "opsysandver" {
			modern = Windows + "${1}0${2}"
		} else if isOpSys(reference) && modern == "" {
			modern = Windows
		}
	}
	if modern == "" {
		return text
	}
	for _, name := range oldWindows().FindAllString(text, -1) {
		if name = strings.ToUpper(name); !slices.Contains(r.Names, name) {
			r.Names = append(r.Names, name)
		}
	}
	return oldWindows().ReplaceAllString(text, modern)
}

// Cause says what is wrong with the old names.
func (r Renaming) Cause() string {
	return "no machine calls itself " + strings.Join(r.Names, " or ") + ` any more, since OpSys is "` + Windows + `" on every version of Windows`
}

// Version returns the clause that singles out the version behind the first of the old names.
func (r Renaming) Version() string {
	return oldWindows().ReplaceAllString(r.Names[0], "OpSysVer == ${1}0${2}")
}
