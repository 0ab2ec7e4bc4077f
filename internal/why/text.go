package why

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// Text returns the explanation as lines for a terminal.
func (e Explanation) Text() string { return Printable(e.Summary) + "\n" + e.Details() }

// Details returns the lines that follow the summary.
func (e Explanation) Details() string {
	var text strings.Builder
	for _, line := range e.Evidence {
		fmt.Fprintf(&text, "  %s\n", Printable(line))
	}
	switch {
	case len(e.Commands) > 0:
		fmt.Fprintf(&text, "%s:\n  %s\n", Printable(e.Remedy), e.Shell())
	case e.Remedy != "":
		fmt.Fprintf(&text, "%s\n", Printable(sentence(e.Remedy)))
	}
	return text.String()
}

// Shell returns the commands as one line for a POSIX shell, or on Windows for cmd.exe.
func (e Explanation) Shell() string {
	lines := make([]string, len(e.Commands))
	for i, command := range e.Commands {
		if paths.Local == paths.Windows {
			lines[i] = forPrompt(command)
			continue
		}
		words := make([]string, len(command))
		for j, word := range command {
			words[j] = Quote(word)
		}
		lines[i] = strings.Join(words, " ")
	}
	return strings.Join(lines, " && ")
}

func drivesTerminal(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError
}

// Printable keeps a user's text from driving the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if drivesTerminal(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Quote makes one word for a shell, in printable characters alone.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case !strings.ContainsFunc(word, drivesTerminal):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var format []byte
	for i, c := range []byte(word) {
		if strings.IndexByte(plain+" ", c) >= 0 && (i > 0 || c != '-') {
			format = append(format, c)
		} else {
			format = fmt.Appendf(format, `\%03o`, c)
		}
	}
	return `"$(printf '` + string(format) + `')"`
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

// brief cuts text that would bury the rest.
func brief(text string) string {
	const most = 300
	if cut := fmt.Sprintf("%.*s", most, text); len(cut) < len(text) {
		return cut + "..."
	}
	return text
}

// showValue writes a real as people do, and not with an exponent.
func showValue(value classad.Value) string {
	if value.Kind() == classad.RealKind {
		return value.OldString()
	}
	return brief(value.String())
}

func show(expr *classad.Expr) string { return "`" + brief(expr.String()) + "`" }

// span writes a length of time in its two largest units.
func span(seconds int64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm %ds", seconds/60, seconds%60)
	case seconds < 2*86400:
		return fmt.Sprintf("%dh %dm", seconds/3600, seconds/60%60)
	}
	return fmt.Sprintf("%dd %dh", seconds/86400, seconds/3600%24)
}

// when writes a moment, and how far off it is.
func (in *inquiry) when(moment time.Time) string {
	date, off := moment.In(in.Now.Location()).Format(time.DateTime), moment.Unix()-in.Now.Unix()
	if off > 0 {
		return fmt.Sprintf("%s (in %s)", date, span(off))
	}
	return fmt.Sprintf("%s (%s ago)", date, span(-off))
}
