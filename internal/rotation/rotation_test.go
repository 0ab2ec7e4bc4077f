package rotation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// turn writes each text to a log and rotates it, and returns the directory as name=text.
func turn(t *testing.T, before []string, texts string, rotate func(path string) error) string {
	dir := t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range before {
		must(os.WriteFile(filepath.Join(dir, name), []byte("-"), 0o600))
	}
	for _, text := range texts {
		must(os.WriteFile(filepath.Join(dir, "log"), []byte(string(text)), 0o600))
		must(rotate(filepath.Join(dir, "log")))
	}
	entries, err := os.ReadDir(dir)
	must(err)
	var listing []string
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(err)
		listing = append(listing, entry.Name()+"="+string(text))
	}
	return strings.Join(listing, " ")
}

func TestRotations(t *testing.T) {
	shift := func(keep int) func(string) error { return func(path string) error { return Shift(path, keep) } }
	date := func(path string) error { return Date(path, time.Date(2024, 3, 5, 10, 0, 59, 0, time.UTC), 2) }
	for want, got := range map[string]string{
		"log.old=b":               turn(t, nil, "ab", shift(1)),
		"log.1=d log.2=c log.3=b": turn(t, nil, "abcd", shift(3)),
		"log.1=a log.2=- log.3=-": turn(t, []string{"log.1", "log.3"}, "a", shift(3)),
		"log.20240305T100100=b log.20240305T100101=c log.mine=-": turn(t, []string{"log.mine", "log.20200101T000000"}, "abc", date),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAHeaderReadsBackAndKeepsItsLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := func() int64 { return rapid.Int64Range(0, 1e15).Draw(t, "number") }
		want := Header{n(), rapid.StringMatching(`[A-Z0-9.]{0,26}`).Draw(t, "id"), n(), n(), n(), n(), n(), n()}
		if got, ok := ParseHeader(want.String()); !ok || got != want || len(want.String()) != 256 {
			t.Fatalf("got %+v from %q", got, want)
		}
	})
}
