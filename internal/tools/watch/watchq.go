package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

type condorFlags struct {
	selection
	style      *style
	target     pool.Target
	files      []string
	conditions []condition
	groupBy    string
	interval   time.Duration
	decay      time.Duration

	refresh, anyKey, showExited, decayFromRead, abbreviate bool
}

// Run is condor_watch_q.
func Run(ctx context.Context, call *cli.Call) error {
	w := newWatcher(call)
	w.style.totalBar, w.style.cells = true, [...]string{"#", "!", "!", "=", "-"}
	o := condorFlags{
		style: &w.style, groupBy: "batch", interval: time.Second / 2, decay: 7 * 24 * time.Hour,
		refresh: w.terminal != nil, anyKey: true, showExited: true,
	}
	if err := o.syntax().Parse(call); err != nil {
		return err
	}
	w.style.heading, w.ends = strings.ToUpper(o.groupBy), firstMet(o.conditions)
	if !o.showExited {
		w.style.decay = &o.decay
	}
	w.quits = func([]byte) bool { return o.anyKey }
	if o.anyKey {
		w.hint = "; any key leaves"
	}
	w.nothing = func() { fmt.Fprintln(call.Stdout, "No jobs found, exiting...") }
	if !o.refresh {
		w.report = onChange(func(s scene) error {
			err := w.print(s)
			fmt.Fprintln(call.Stdout, "...")
			return err
		})
	}
	from, err := o.source(ctx, call)
	if err != nil {
		return err
	}
	if o.files != nil {
		w.nothing = nil // their jobs may be yet to come
	}
	return w.run(ctx, from)
}

// source is the schedd's counts, unless the flags ask for what only logs can tell.
func (o *condorFlags) source(ctx context.Context, call *cli.Call) (source, error) {
	logs := logSource{books: map[string]*book{}, ledger: &ledger{by: o.groupBy, showPath: o.showPath, named: map[string]*group{}}, pace: o.interval}
	if o.decayFromRead {
		logs.ledger.readAt = time.Now
	}
	for _, path := range o.files {
		logs.book(path).whole = true
	}
	if o.files != nil && o.empty() {
		return logs.follow, nil
	}
	p, cfg, err := query.Connect(o.target)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if o.empty() {
		if o.owners, err = ownName(ctx, p); err != nil {
			return nil, err
		}
	}
	if o.files != nil || o.groupBy != "batch" {
		return logs.follow, logs.discover(ctx, p, o.selection, call.Stderr)
	}
	return queueSource{open: opener(p, cfg, o.target), tracker: newTracker(o.selection), pace: o.interval}.follow, nil
}

func (o *condorFlags) showPath(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			path = "." + string(filepath.Separator) + relative
		}
	}
	if !o.abbreviate {
		return path
	}
	parts := strings.Split(path, string(filepath.Separator))
	for i, part := range parts[:len(parts)-1] {
		parts[i] = fmt.Sprintf("%.2s", part)
	}
	return strings.Join(parts, string(filepath.Separator))
}

func (o *condorFlags) syntax() cli.Syntax {
	flags := []cli.Flag{
		{Name: "us|ers", Args: "USER...", Help: "watch these users' jobs; by default, yours", Set: gather(&o.owners)},
		{Name: "cl|usters", Args: "CLUSTER...", Help: "watch these clusters", Set: func(use cli.Use) error {
			for _, word := range use.Args {
				id, err := parseCluster(word)
				o.clusters = append(o.clusters, id)
				if err != nil {
					return err
				}
			}
			return nil
		}},
		{Name: "l|arger-than", Args: "CLUSTER", Help: "watch this cluster and all later ones", Set: func(use cli.Use) (err error) {
			o.from, err = parseCluster(use.Args[0])
			o.from = max(o.from, 1)
			return err
		}},
		{Name: "b|atches", Args: "NAME...", Help: "watch the batches with these names", Set: gather(&o.names)},
		{Name: "f|iles", Args: "FILE...", Help: "watch the jobs in these event logs", Set: gather(&o.files)},
		{Name: "coll|ector", Args: "HOST[:PORT]", Help: "use the pool whose manager is there", Set: cli.Text(&o.target.Pool)},
		{Name: "sc|hedd", Args: "NAME", Help: "ask the schedd with that name", Set: cli.Text(&o.target.Schedd)},
		{Name: "exit", Args: "all|any|none,active|done|idle|held[,STATUS]", Help: "end when that holds; may be repeated", Set: func(use cli.Use) error {
			c, err := parseCondition(use.Args[0])
			o.conditions = append(o.conditions, c)
			return err
		}},
		{Name: "i|nterval", Args: "SECONDS", Help: "the least time between two updates (0.5)", Set: func(use cli.Use) (err error) {
			o.interval, err = parseTime(use.Args[0], time.Second)
			return err
		}},
		{Name: "g|roupby", Args: "batch|cluster|log", Help: "what a row is; the last two need the jobs' logs", Set: func(use cli.Use) error {
			o.groupBy = use.Args[0]
			return oneOf(o.groupBy, "batch", "cluster", "log")
		}},
		{Name: "summary-t|ype", Args: "totals|percentages", Help: "what the summary has", Set: func(use cli.Use) error {
			o.style.percentages = use.Args[0] == "percentages"
			return oneOf(use.Args[0], "totals", "percentages")
		}},
		{Name: "exited|-row-decay", Args: "TIME[s|m|h|d|w|M|y]", Help: "with -no-display-exited, how long a finished row stays (1w)", Set: func(use cli.Use) (err error) {
			o.decay, err = parseDecay(use.Args[0])
			return err
		}},
		{Name: "deb|ug"},
	}
	for _, toggle := range []struct {
		name, help string
		target     *bool
	}{
		{"t|able", "the table", &o.style.table}, {"p|rogress", "the bar of all the jobs", &o.style.totalBar},
		{"ro|w-progress", "a bar in each row", &o.style.rowBars}, {"summary", "the totals", &o.style.summary},
		{"up|dated-at", "the time of the last update", &o.style.updatedAt}, {"colo|r", "colours", &o.style.color},
		{"re|fresh", "one picture that is redrawn", &o.refresh}, {"a|bbreviate", "short directories in the paths of logs", &o.abbreviate},
		{"di|splay-exited", "rows that finished long ago", &o.showExited}, {"exit-|on-key-press", "an end at any key, while refreshing", &o.anyKey},
		{"dec|ay-start-at-read", "ends in logs dated by when they are read", &o.decayFromRead},
	} {
		flags = append(flags, cli.Flag{Name: toggle.name, Help: "with " + toggle.help, Set: cli.On(toggle.target)},
			cli.Flag{Name: "no-" + toggle.name, Help: "without", Set: func(cli.Use) error { *toggle.target = false; return nil }})
	}
	return cli.Syntax{Summary: "Show the progress of jobs, live. It goes on until you end it, or an -exit condition holds.", Flags: flags}
}

func gather(words *[]string) func(cli.Use) error {
	return func(use cli.Use) error { *words = append(*words, use.Args...); return nil }
}

func oneOf(word string, choices ...string) error {
	if !slices.Contains(choices, word) {
		return fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
	}
	return nil
}

func parseCluster(word string) (int64, error) {
	id, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not the number of a cluster", word)
	}
	return int64(id), nil
}

func parseTime(word string, unit time.Duration) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	number, err := strconv.ParseFloat(word, 64)
	if err != nil || cmp.Less(number, 0) { // which NaN is too
		return 0, errors.New("it takes a number that is not negative")
	}
	return time.Duration(min(number*float64(unit), float64(longest))), nil
}

func parseDecay(word string) (time.Duration, error) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day, "M": 30 * day, "y": 365 * day} {
		if number, has := strings.CutSuffix(word, suffix); has {
			return parseTime(number, unit)
		}
	}
	return parseTime(word, 7*day)
}
