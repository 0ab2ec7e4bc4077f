package dag

import (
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
