package scribe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A line is an attribute in the old syntax.
type line struct{ key, text string }

// records writes each job's ad, and then the banner by which HTCondor finds it from the end of the file.
// The delegate adds the banner's offset.
func (r *rendering) records(jobs []*queue.Job) {
	var cluster *queue.Cluster
	var shared, all []line
	for _, j := range jobs {
		if j.Cluster != cluster {
			cluster, shared = j.Cluster, appendLines(nil, j.Cluster.Ad())
		}
		own, _ := j.Differences().Unpack(nil) // the queue holds only what parses
		all = append(appendLines(all[:0], own), shared...)
		slices.SortStableFunc(all, func(a, b line) int { return cmp.Compare(a.key, b.key) })
		text := r.end(logwriter.Log{Owner: logwriter.History, Path: r.history.path})
		for _, l := range slices.CompactFunc(all, func(a, b line) bool { return a.key == b.key }) {
			*text = append(*text, l.text...)
		}
		completed, ok := job.Of(j).Value("CompletionDate").AsInt()
		if !ok {
			completed = -1
		}
		*text = fmt.Appendf(*text, "*** Offset =  ClusterId = %d ProcId = %d Owner = %s CompletionDate = %d\n",
			cluster.ID, j.ID().Proc, classad.String(cluster.Owner).OldString(), completed)
	}
}

func appendLines(lines []line, ad *classad.Ad) []line {
	for name, expr := range ad.All() {
		// The old syntax has no way to write these, and one could forge a record.
		value := []byte(expr.OldString())
		for i, c := range value {
			if c == '\n' || c == '\r' || c == 0 {
				value[i] = ' '
			}
		}
		lines = append(lines, line{strings.ToLower(name), name + " = " + string(value) + "\n"})
	}
	return lines
}
