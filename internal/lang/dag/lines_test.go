package dag

import (
	"runtime"
	"strings"
	"testing"
)

func TestAnyLineEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		saved := func(text string) string { return strings.ReplaceAll(text, "\n", end) }
		d, err := Load([]string{"w"}, Options{Read: func(string) (string, error) { return saved("# two\nJOB a s\nJOB b \\\n s\n"), nil }})
		if err == nil {
			err = d.Resume("r", saved("# one\nDONE b\n"))
		}
		if err != nil || len(d.Nodes) != 2 || !d.Nodes[1].Done || d.Nodes[1].Pos.Line != 3 {
			t.Errorf("with %q: %+v, %v", end, d, err)
		}
	}
}

func TestAFileWithoutEndIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no such device")
	}
	if _, err := Load([]string{"/dev/zero"}, Options{}); err == nil || !strings.Contains(err.Error(), "cannot read /dev/zero: it is not text") {
		t.Errorf("got %v", err)
	}
}
