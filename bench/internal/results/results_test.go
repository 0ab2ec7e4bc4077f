package results

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAReportIsSavedAndPrinted(t *testing.T) {
	r, short, memory := &Report{Failed: []string{"wide on A: a job was held"}}, Figure{Name: "short", Unit: "ms"}, Figure{Name: "memory", Unit: "kB", Growth: true}
	for _, round := range [][2]float64{{2, 1}, {40, 10}, {3, 2}} {
		r.Add(short, "A", round[0])
		r.Add(short, Floor, round[1])
		r.Add(memory, "A", round[0]*100)
	}
	r.Compare("short", "A", Floor, 1.5)
	r.Compare("memory", "A", Floor, 1.5)
	path, printed := filepath.Join(t.TempDir(), "r.json"), &strings.Builder{}
	err := r.Save(path)
	if err == nil {
		r, err = Load(path)
	}
	if err == nil {
		err = r.Print(printed)
	}
	const want = `Less is better   Unit   A       floor
short            ms     3.00    2.00
memory           kB     4,000   -

short: A costs 2.00 times floor (goal: at most 1.5, MISSED)
FAILED wide on A: a job was held
`
	if err != nil || printed.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, printed, want)
	}
}

func TestNumbers(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 0.01234: "0.012", 1.234: "1.23", 47.26: "47.3", 307.4: "307", 1234567: "1,234,567", -123456: "-123,456"} {
		if got := Number(value); got != want {
			t.Errorf("%v is written %s, want %s", value, got, want)
		}
	}
}
