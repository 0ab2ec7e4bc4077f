package job

import (
	"path"
	"strings"
	"unicode"
)

// A URL is the name of a file that is on neither machine. It may hold a secret, so it prints without the parts
// that could; convert it to a string for the whole.
type URL string

// IsURL reports whether a name in a job's description is a URL, and not a path.
func IsURL(name string) bool { return URL(name).Scheme() != "" }

// Scheme returns what precedes "://", as it is written, or "" if this is no URL.
func (u URL) Scheme() string {
	before, _, found := strings.Cut(string(u), "://")
	if !found || strings.ContainsAny(before, `/\ `) {
		return ""
	}
	return before
}

// Method returns the scheme in lower case, without the name of a credential that may lead it, as in "token+https".
func (u URL) Method() string {
	scheme := u.Scheme()
	return strings.ToLower(scheme[strings.LastIndexByte(scheme, '+')+1:])
}

// InBucket reports whether the URL names an object that is reached with a signature.
func (u URL) InBucket() bool { return u.Method() == "s3" || u.Method() == "gs" }

// Rest returns what follows "://".
func (u URL) Rest() string {
	_, rest, _ := strings.Cut(string(u), "://")
	return rest
}

// String returns the URL with no user, password, query or fragment.
func (u URL) String() string {
	rest := u.Rest()
	authority, _, _ := strings.Cut(rest, "/")
	_, port, _ := strings.Cut(authority[strings.LastIndexByte(authority, ']')+1:], ":")
	if !strings.Contains(authority, "@") && strings.Trim(port, "0123456789") != "" {
		authority = rest // that is no port, but a password with a slash in it
	}
	rest = rest[strings.LastIndexByte(authority, '@')+1:]
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return u.Scheme() + "://" + rest
}

// FileName returns the name that a download gets, which is not decoded. It is "" if the URL gives none.
func (u URL) FileName() string {
	name := path.Base(URL(u.String()).Rest())
	if name == "/" || name == "." || name == ".." {
		return ""
	}
	return name
}

// HideSecrets returns another program's message with each URL in it as it prints.
func HideSecrets(message string) string {
	var hidden strings.Builder
	for {
		before, after, found := strings.Cut(message, "://")
		if hidden.WriteString(before); !found {
			return hidden.String()
		}
		end := strings.IndexFunc(after, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if end < 0 {
			end = len(after)
		}
		hidden.WriteString(URL("://" + after[:end]).String())
		message = after[end:]
	}
}
