package dagman

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Runs reports whether a file, named from this process's directory, is the DAG's first.
func (o *Options) Runs(file string) bool { return sameFile(o.At(""), file) }

// A Survey is a run as one who is not its DAGMan sees it.
type Survey struct {
	*engine.Engine
	Clusters map[string]int // by node, that of its latest submit
}

// Survey replays a run as a recovery would, and changes nothing. Self is its DAGMan's job, and news is all about its nodes' jobs.
func (w *Workflow) Survey(now time.Time, self *classad.Ad, journal *Journal, news *wire.News) (Survey, error) {
	if journal.Rescue != "" {
		if err := w.resume(journal.Rescue); err != nil {
			return Survey{}, err
		}
	}
	survey, past := Survey{Clusters: map[string]int{}}, journal.past()
	for _, cluster := range news.Clusters {
		step := w.stepOf(cluster.Key)
		past[step], survey.Clusters[step.Node] = engine.Outcome{Cluster: int(cluster.Id), Jobs: int(cluster.Jobs)}, int(cluster.Id)
	}
	updates := make([]engine.Update, len(news.Jobs))
	for i, j := range news.Jobs {
		updates[i] = updateOf(j)
	}
	settings := w.settings.Settings
	settings.Limits = limitsOf(self, settings.Limits)
	survey.Engine = engine.New(now, w.DAG, settings, past, updates)
	return survey, nil
}
