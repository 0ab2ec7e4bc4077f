package submit

import (
	"errors"
	"strconv"
)

// Mebibytes is a GNU-style flag's amount of memory, which is written as request_memory is.
type Mebibytes int64

// Set reads the flag's value.
func (m *Mebibytes) Set(text string) error {
	size, ok := parseSize(text, mebibyte)
	if !ok {
		return errors.New("it takes a size such as 8G, or a number of MiB")
	}
	*m = Mebibytes(size)
	return nil
}

func (m *Mebibytes) String() string { return strconv.FormatInt(int64(*m), 10) }

// Type names the value in the help.
func (*Mebibytes) Type() string { return "SIZE" }
