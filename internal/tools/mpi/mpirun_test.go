package mpi

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"prog -n 3 -- x":                    "{0 0  [] [prog -n 3 -- x]}",
		"-np 3 --per-node 2 prog":           "{3 2  [] [prog]}",
		"--mpirun /opt/m -x A -- prog -- b": "{0 0 /opt/m [-x A] [prog -- b]}",
		"-x A prog":                         "-x is no flag",
		"-n none prog":                      "-n needs a number",
		"--per-node":                        "--per-node needs a value",
		"-n 2 --":                           "name the program",
	} {
		o, err := parse(strings.Fields(line))
		got := fmt.Sprint(o)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-n 2 --mpirun m -x A -- prog a")
	f.Fuzz(func(t *testing.T, line string) {
		if o, err := parse(strings.Fields(line)); err == nil && (len(o.command) == 0 || o.ranks < 0 || o.perNode < 0) {
			t.Errorf("%q is read as %v", line, o)
		}
	})
}

func TestHostFile(t *testing.T) {
	for perNode, want := range []string{"node0:1\nnode1:4\n5", "node0:1\nnode1:1\n2"} {
		if text, places := families[1].hostFile([]string{"1", "4"}, perNode); fmt.Sprint(text, places) != want {
			t.Errorf("with %d a node: got %q and %d places", perNode, text, places)
		}
	}
}
