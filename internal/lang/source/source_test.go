package source

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReadFileGoesByTheByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"":                           "",
		"a":                          "a",
		"año\r\n":                    "año\r\n",
		"\xef\xbb\xbfaño":            "año",
		"\xff\xfea\x00\xf1\x00o\x00": "año",
		"\xfe\xff\x00a\x00\xf1\x00o": "año",
		"a\xf1o":                     "a\xf1o",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path); got != want || err != nil {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
}

func TestProblemsGiveThePlaceTheCauseAndTheRemedy(t *testing.T) {
	var problems Problems
	problems.Warn(Pos{"a.sub", 2}, "odd", "")
	if err := problems.Err(); err != nil {
		t.Errorf("a warning is an error: %v", err)
	}
	problems.Add(Pos{File: "a.sub"}, "empty", "add a queue line")
	problems.Add(Pos{File: "a.sub"}, "empty", "add a queue line")
	problems.Add(Pos{}, "nowhere", "")
	if err, want := problems.Err(), "a.sub:2: warning: odd\na.sub: empty; add a queue line\nnowhere"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAFloodOfWarningsDoesNotHideAnError(t *testing.T) {
	var problems Problems
	for _, add := range []func(Pos, string, string){problems.Warn, problems.Add} {
		for line := range 2 * maxProblems {
			add(Pos{"a.sub", line}, "wrong", "")
		}
	}
	if problems.Err() == nil || len(problems) != maxProblems+1 {
		t.Errorf("%d problems; an error among them: %v", len(problems), problems.Err() != nil)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"request_memory", "request_disk", "Output", "input", "log", "hold", "held"}
	for word, want := range map[string]string{
		"request_memroy": "request_memory", "OUTPT": "Output", "hald": "held", "lag": "", "request_gpu": "", "": "",
	} {
		if got, ok := Nearest(word, slices.Values(known)); got != want || ok != (want != "") {
			t.Errorf("nearest to %q is %q, want %q", word, got, want)
		}
	}
}
