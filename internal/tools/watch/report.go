package watch

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// printJSON does nothing without --json.
func (w *watcher) printJSON(s scene) error {
	s.At, s.Rows = s.At.Truncate(time.Second).UTC(), cli.List(s.Rows)
	return w.call.Print(s)
}

// same leaves out the estimates, which change with time alone.
func (r row) same(other row) bool {
	r.LeftSeconds, r.perSecond = other.LeftSeconds, other.perSecond
	return r == other
}

// onChange passes over the scenes that say nothing new, as when only someone else's jobs have changed.
func onChange(report func(scene) error) func(scene) error {
	var last scene
	return func(s scene) error {
		if !last.At.IsZero() && s.Trouble == last.Trouble && slices.EqualFunc(s.Rows, last.Rows, row.same) {
			return nil
		}
		last = s
		return report(s)
	}
}

// lines prints one for each row that has changed, and then its cause if that has.
func lines(call *cli.Call) func(scene) error {
	type key struct {
		id   int
		name string
	}
	told, trouble := map[key]row{}, ""
	return func(s scene) error {
		if s.Trouble != trouble && s.Trouble != "" {
			fmt.Fprintf(call.Stderr, "%s: %s\n", call.Name, plain(s.Trouble))
		}
		trouble = s.Trouble
		var text bytes.Buffer
		for _, r := range s.Rows {
			was, known := told[key{r.ID, r.Name}]
			if !known || was.counts != r.counts {
				fmt.Fprintln(&text, r.line())
			}
			for _, note := range []string{r.Cause, r.Remedy} {
				if note != "" && r.Cause != was.Cause {
					fmt.Fprintf(&text, "%s: %s\n", plain(r.Name), plain(note))
				}
			}
			told[key{r.ID, r.Name}] = r
		}
		_, err := text.WriteTo(call.Stdout)
		return err
	}
}
