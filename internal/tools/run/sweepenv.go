package run

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
)

// getenv returns the line that gives a sweep's jobs their environment. That is in a job's ad, so where others get to
// read the ad it has no variable that may hold a secret.
func (b *batch) getenv(ctx context.Context, s *sweep.Sweep, start bool) (string, error) {
	const harmless = "PATH, LANG, LC_*, TZ"
	_, chosen := s.Given("getenv")
	if chosen || !b.pool.Personal() || b.pool.Remote() {
		return "getenv = " + harmless, nil
	}
	flocks, err := b.pool.Flocks(ctx, start)
	if err != nil {
		return "", err
	}
	if flocks || b.cfg.Get("JOB_ROUTER_ROUTE_NAMES") != "" {
		fmt.Fprintf(b.call.Stderr, "Since the jobs may go to another pool, they get only %s of your environment; to send more, put getenv=NAME,... or getenv=true before --.\n", harmless)
		return "getenv = " + harmless, nil
	}
	left := []string{"PWD"}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, "$$(") && job.IsName(name) {
			fmt.Fprintf(b.call.Stderr, "warning: %s is left out of the jobs' environment, since a match would fill in its $$(\n", name)
			left = append(left, name)
		}
	}
	return "getenv = !" + strings.Join(left, ", !"), nil
}
