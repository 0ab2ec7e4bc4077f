// Package source holds what every language shares: the text of a file as people
// really save it, positions in it, and problems that name a place, a cause and a remedy.
package source

import (
	"bytes"
	"errors"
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

// maxTextSize bounds a device that never stops giving.
const maxTextSize = 1 << 30

// ReadText returns what a reader gives, decoded as by [NewReader]. It stops as soon as that is not text, or is too long.
func ReadText(from io.Reader) (string, error) {
	text, err := io.ReadAll(&textReader{from: NewReader(from)})
	if err != nil {
		return "", err
	}
	return string(text), nil
}

type textReader struct {
	from io.Reader
	size int
}

func (r *textReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.size += n
	switch {
	case bytes.IndexByte(p[:n], 0) >= 0:
		return 0, errors.New("it is not text, since it holds a NUL byte")
	case r.size > maxTextSize:
		return 0, errors.New("it is longer than the limit of 1 GiB")
	}
	return n, err
}
