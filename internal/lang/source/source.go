// Package source holds what every language shares: the text of a file as people
// really save it, positions in it, and problems that name a place, a cause and a remedy.
package source

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Pos is a line of a file. Line 0 stands for the file as a whole, or for an
// origin that has no lines, such as the command line.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// NewReader decodes r by its byte-order mark. Without one, bytes pass through unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns the text of a file, decoded as by [NewReader].
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(NewReader(file))
	return string(text), err
}
