package schedd

import (
	"context"
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
	"github.com/kuntur-htc/kuntur/internal/schedd/scribe"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
)

// settings is what the configuration says of the schedd. It never changes: a reconfiguration makes another.
type settings struct {
	site     queue.Site
	scribe   *scribe.Scribe
	shells   *classad.Expr // whether a job may have one
	chirping chirp.Site
	grid     gridSettings

	uploads, downloads, scripts            int
	maxPerSubmit, maxRunning, firstUserUID int
	queries, changes, fullQueue            int
	flockTo                                []string
	idleTime                               time.Duration
}

// Check returns all that a schedd would refuse in its configuration.
func Check(env daemon.Env) error {
	_, err := readSettings(env)
	return err
}

func readSettings(env daemon.Env) (*settings, error) {
	cfg := env.Config
	r := config.NewReader(cfg)
	number := func(knob string) int { return int(config.Read(r, cfg.Int, knob)) }
	s := &settings{
		site:    queue.Site{Name: env.Name(), Address: func() string { return env.Address(layout.Schedd) }, UIDDomain: env.UIDDomain, Shared: env.Shared},
		uploads: number("MAX_CONCURRENT_UPLOADS"), downloads: number("MAX_CONCURRENT_DOWNLOADS"), scripts: number("MAX_CONCURRENT_DAG_SCRIPTS"),
		maxPerSubmit: number("MAX_JOBS_PER_SUBMISSION"), maxRunning: number("MAX_JOBS_RUNNING"), firstUserUID: number("FIRST_USER_UID"),
		queries: number("MAX_CONCURRENT_QUERIES"), changes: number("MAX_CONCURRENT_CHANGES"), fullQueue: number("FULL_QUEUE_JOBS"),
	}
	s.site.NodesDir = func(owner string, cluster int, attempt int64) string {
		return filepath.Join(keeper.AreaIn(env.Dirs.Spool, owner), spool.NodesDir(cluster, attempt))
	}
	s.flockTo = cfg.List("FLOCK_TO")
	s.shells = config.Read(r, cfg.Expr, "SCHEDD_ENABLE_SSH_TO_JOB")
	s.idleTime = max(config.Read(r, cfg.Seconds, "ON_DEMAND_IDLE_TIME"), time.Second)
	var parts [6]error
	s.site.Policy, parts[0] = policy.Load(cfg)
	s.site.Ceilings, parts[1] = job.ReadCeilings(cfg.Expr)
	s.scribe, parts[2] = scribe.Configure(cfg, env.UIDDomain)
	s.chirping, parts[3] = chirp.LoadSite(cfg)
	s.grid, parts[4] = readGridSettings(cfg)
	s.site.Router, parts[5] = router.Load(cfg, s.site.Policy.UserMap)
	s.site.GridLimit, s.site.GridWorkDir = s.grid.limit, cfg.Get("GRIDMANAGER_WORK_DIR")
	r.Note(parts[:]...)
	return s, r.Err()
}

// inForce returns the present settings.
func (s *schedd) inForce() *settings { return s.settings.Load() }

func (s *schedd) use(next *settings) {
	s.settings.Store(next)
	s.uploads.SetLimit(next.uploads)
	s.downloads.SetLimit(next.downloads)
	s.scripts.SetLimit(next.scripts)
	s.reception.queries.SetLimit(next.queries)
	s.reception.changes.SetLimit(next.changes)
}

func (s *schedd) followReconfiguration(ctx context.Context) {
	s.env.NeedsRestart("SCHEDD_PORT")
	s.env.OnReconfigure(func(cfg *config.Config) (func(), error) {
		next, err := readSettings(s.env.With(cfg))
		return func() {
			s.use(next)
			go s.flock.reconfigured()
			flow.Signal(s.recount)
			// If this cannot be posted the schedd is stopping. Commands run in order, so a tool's next one comes after it.
			_ = s.writer.post(ctx, command{urgent: true, run: func(t *turn) {
				t.scribe = next.scribe
				s.reconfigureGrid(t)
				t.queue.Reconfigure(t.now, next.site)
			}})
		}, err
	})
}
