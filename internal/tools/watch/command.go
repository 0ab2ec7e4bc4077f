package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// The least time between two pictures, and between two reports to a file or a pipe.
const picturePace, reportPace = 200 * time.Millisecond, time.Second

type ownFlags struct {
	target             pool.Target
	users              []string
	all, once, forever bool
}

// Command returns "kuntur watch".
func Command(call *cli.Call) *cobra.Command {
	var o ownFlags
	command := &cobra.Command{
		Use: "watch [CLUSTER|BATCH...]", Short: "Show the progress of batches and DAGs, live",
		Long: "Show your batches and DAGs as they run, with the time left, and the cause when jobs are held or cannot start.\n" +
			"It ends when they have all finished, with the status 0 if every job succeeded and otherwise 1.\n" +
			"Press q to leave sooner; the jobs go on.",
		Example: "  kuntur watch\n  kuntur watch 12 nightly && echo all went well\n  kuntur watch --all --forever\n  kuntur watch --once --json",
	}
	flags := command.Flags()
	flags.StringSliceVar(&o.users, "user", nil, "watch the jobs of the user with that `NAME`; may be repeated")
	flags.BoolVar(&o.all, "all", false, "watch everyone's jobs")
	flags.BoolVar(&o.once, "once", false, "print how things stand, and end with the status 0")
	flags.BoolVar(&o.forever, "forever", false, "wait for more jobs when these have finished")
	flags.StringVar(&o.target.Schedd, "name", "", "ask the schedd with that `NAME`")
	cli.JSONFlag(command, call)
	return query.Command(command, &o.target, func(ctx context.Context, p *pool.Pool, cfg *config.Config, words []string) error {
		picked, err := o.selection(ctx, p, words)
		if err != nil {
			return err
		}
		from := queueSource{open: opener(p, cfg, o.target), tracker: newTracker(picked), pace: picturePace, once: o.once}
		w := o.watcher(call)
		if w.report != nil {
			from.pace = reportPace
		}
		return w.run(ctx, from.follow)
	})
}

// opener returns a way to more pools like one.
func opener(p *pool.Pool, cfg *config.Config, target pool.Target) func() *pool.Pool {
	return func() *pool.Pool {
		another := pool.Open(cfg).At(target)
		another.Located = p.Located
		return another
	}
}

func (o ownFlags) selection(ctx context.Context, p *pool.Pool, words []string) (s selection, err error) {
	switch {
	case o.once && o.forever:
		return s, errors.New("give --once or --forever, and not both")
	case o.all && o.users != nil:
		return s, errors.New("give --all or --user, and not both")
	}
	for _, word := range words {
		if id, err := strconv.ParseUint(strings.TrimSuffix(word, ".0"), 10, 31); err == nil { // a DAG is often given as its job
			s.clusters = append(s.clusters, int64(id))
		} else {
			s.names = append(s.names, word)
		}
	}
	users := o.users
	if users == nil && !o.all && (s.names != nil || s.clusters == nil) {
		if users, err = ownName(ctx, p); err != nil {
			return s, err
		}
	}
	if s.empty() {
		return selection{everyone: o.all, owners: users}, nil
	}
	s.namers = users
	if o.forever { // they may be yet to come
		return s, nil
	}
	return s, s.check(ctx, p)
}

func (o ownFlags) watcher(call *cli.Call) *watcher {
	w := newWatcher(call)
	w.style.cells = [...]string{progress.Full, "x", "!", "▒", progress.Empty}
	w.ends, w.interrupted, w.hint = whenOver, 130, "; q leaves, and the jobs go on"
	w.quits = func(keys []byte) bool { return bytes.EqualFold(keys[:min(len(keys), 1)], []byte("q")) }
	w.nothing = func() { fmt.Fprintln(call.Stderr, "There are no jobs to watch. With --forever, this waits for some.") }
	switch {
	case o.once:
		w.ends = func(scene) *ending { return &ending{} }
	case o.forever:
		w.ends, w.nothing = func(scene) *ending { return nil }, nil
	default:
		w.left = w.interrupted // since 0 would say that all the jobs succeeded
	}
	if call.JSON {
		w.report = onChange(w.printJSON)
	} else if w.terminal == nil && !o.once {
		w.report = lines(call)
	}
	return w
}
