package join

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// A tenure is the flags that say when the machine leaves. They hold for one run, and are not written down.
type tenure struct {
	idle, margin cli.Span
	deadline     string
	ends         time.Time
}

func (t *tenure) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(&t.idle, "leave-idle", "leave after so long without a job")
	flags.StringVar(&t.deadline, "deadline", "", "leave at `WHEN`, such as 8h, 2031-05-04T18:00:00Z or @SECONDS, and take no job that could not end by then")
	flags.Var(&t.margin, "margin", "so long before the deadline, take no job that declares no time (default: a tenth of the time, at most 1h)")
	for _, flag := range []string{"leave-idle", "deadline"} {
		command.MarkFlagsMutuallyExclusive("service", flag)
	}
}

// export hands the flags to the daemons, as knobs in their environment.
func (t *tenure) export(command *cobra.Command) error {
	now, knobs, given := time.Now(), map[string]int64{}, command.Flags().Changed
	if given("leave-idle") {
		if time.Duration(t.idle) < time.Second {
			return errors.New("--leave-idle must be at least 1s")
		}
		knobs["STARTD_NOCLAIM_SHUTDOWN"] = int64(time.Duration(t.idle) / time.Second)
	}
	if given("deadline") {
		deadline, err := parseDeadline(t.deadline, now)
		if err != nil {
			return err
		}
		margin := time.Duration(t.margin)
		t.ends = deadline
		if !given("margin") {
			margin = min(deadline.Sub(now)/10, time.Hour)
		}
		knobs["STARTD_DEADLINE"], knobs["STARTD_DEADLINE_MARGIN"] = deadline.Unix(), int64(margin/time.Second)
	} else if given("margin") {
		return errors.New("--margin needs a --deadline")
	}
	for knob, value := range knobs {
		if err := os.Setenv("_CONDOR_"+knob, strconv.FormatInt(value, 10)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tenure) announce(out io.Writer) {
	if t.idle > 0 {
		fmt.Fprintf(out, "It leaves after %v without a job.\n", &t.idle)
	}
	if !t.ends.IsZero() {
		fmt.Fprintf(out, "It leaves by %s, and takes no job that could not end by then.\n", t.ends.Format(time.DateTime+" MST"))
	}
}

func parseDeadline(text string, now time.Time) (time.Time, error) {
	deadline, err := time.Parse(time.RFC3339, text)
	if length, bad := cli.ParseSpan(text); bad == nil {
		deadline, err = now.Add(length), nil
	} else if seconds, bad := strconv.ParseInt(strings.TrimPrefix(text, "@"), 10, 40); bad == nil && strings.HasPrefix(text, "@") {
		deadline, err = time.Unix(seconds, 0), nil
	}
	switch {
	case err != nil:
		return deadline, fmt.Errorf("--deadline takes a time such as 8h, 2031-05-04T18:00:00Z or @SECONDS, not %q", text)
	case deadline.Unix() <= now.Unix():
		return deadline, fmt.Errorf("the --deadline, %s, has passed", deadline.Format(time.DateTime+" MST"))
	}
	return deadline, nil
}
