package pool

import (
	"strconv"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// An r marks the events of a recap.
func TestARecapAddsOnlyWhatIsNews(t *testing.T) {
	for heard, want := range map[string]string{
		"r0 r1 r0 r1 5":         "r0 r1 5",
		"r0 1 6 r0 r1 r5 r0 r5": "r0 1 6 r5",
		"r0 1 10 11 r0 r1 9":    "r0 1 10 11 9",
		"r0 r12 r0 r12 r0 r13":  "r0 r12 r13",
		"r0 1 4 1 4 r0 r1":      "r0 1 4 1 4 r1",
		"r0 r1 r5 0 1 6 5":      "r0 r1 r5", // a factory's job that ended while the history was being read
	} {
		known, news := story{}, []string{}
		for word := range strings.FieldsSeq(heard) {
			number, recap := strings.CutPrefix(word, "r")
			if kind, _ := strconv.Atoi(number); known.add(job.ID{Cluster: 1}, eventlog.Type(kind), recap) {
				news = append(news, word)
			}
		}
		if got := strings.Join(news, " "); got != want {
			t.Errorf("of %s, the news is %s and should be %s", heard, got, want)
		}
	}
}
