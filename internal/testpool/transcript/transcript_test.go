package transcript

import "testing"

func TestShows(t *testing.T) {
	for _, c := range []struct {
		page, output string
		want         bool
	}{
		{"4 jobs succeeded in 130ms.\n", "1/4 done, 2 running\n4 jobs succeeded in 1m2.5s.\n", true},
		{"4 jobs succeeded in 130ms.\n", "3 jobs succeeded in 130ms.\n", false},
		{"kuntur1-...\n", "kuntur1-abc\n", true},
		{"kuntur1-...\n", "kuntur1-abc\nmore\n", false},
		{"...\nlast\n", "one\ntwo\nlast\n", true},
		{"first\n...\n", "one\nfirst\n", false},
		{"", "anything\n", false},
	} {
		if got := (Step{Output: c.page}).Shows(c.output); got != c.want {
			t.Errorf("%q stands for %q: got %v", c.page, c.output, got)
		}
	}
}
