package schedd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A gridmanager that has lasted this long is started again at once.
const gridmanagerSteady = time.Minute

// gridSettings is what the configuration says of gridmanagers.
type gridSettings struct {
	limits                 map[string]grid.Limits // by grid type
	probe                  map[string]int64
	recheck, timeout, most int64
	linger                 time.Duration // the longest that a gridmanager stays with nothing to do
}

func readGridSettings(cfg *config.Config) (gridSettings, error) {
	r := config.NewReader(cfg)
	positive := func(knob string) int64 { return max(config.Read(r, cfg.Int, knob), 1) }
	g := gridSettings{
		limits: map[string]grid.Limits{}, probe: map[string]int64{}, most: positive("GRIDMANAGER_MAX_PENDING_REQUESTS"),
		linger:  job.Seconds(positive("GRIDMANAGER_EMPTY_RESOURCE_DELAY")),
		recheck: positive("GRIDMANAGER_RESOURCE_PROBE_INTERVAL"), timeout: positive("GRIDMANAGER_GAHP_CALL_TIMEOUT"),
	}
	for _, kind := range []string{grid.Batch, grid.Condor} {
		suffix := "_" + strings.ToUpper(kind)
		knob := "GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE"
		if cfg.Get(knob+suffix) != "" {
			knob += suffix
		}
		limits, err := grid.ParseLimits(cfg.List(knob))
		if err != nil {
			return g, cfg.Problem(knob, knob+": "+err.Error(), "")
		}
		g.limits[kind], g.probe[kind] = limits, positive("GRIDMANAGER_JOB_PROBE_INTERVAL"+suffix)
	}
	return g, r.Err()
}

func (g gridSettings) limit(resource grid.Resource) int {
	return g.limits[resource.Type()].Of(resource)
}

func (s *schedd) gridNewsFor(user account.Account) *wire.GridNews {
	g := s.inForce().grid
	return &wire.GridNews{Settings: &wire.GridSettings{
		User: user.Name, Home: user.Home, ProbeSeconds: g.probe, ResourceProbeSeconds: g.recheck, CallSeconds: g.timeout, CallsAtOnce: g.most,
	}}
}

// A gridPost is the writer's way to one user's gridmanager.
type gridPost struct {
	user account.Account
	news *flow.Mailbox[*wire.GridNews] // nil while no gridmanager listens
	idle bool                          // it has had no news since it was last checked
	// unheard has the keys of the runs that began while none listened. They are not at their resources, so they can end without them.
	unheard map[string]bool
}

// tellGridmanagers follows a commit.
func (t *turn) tellGridmanagers(runs map[string][]*wire.GridRun) {
	for owner, states := range runs {
		t.callGridmanager(owner)
		t.gridPosts[owner].tell(states)
	}
}

func (p *gridPost) tell(states []*wire.GridRun) {
	if p.news == nil {
		for _, state := range states {
			p.unheard[state.Key] = p.unheard[state.Key] || state.Fresh
		}
		return
	}
	for _, state := range states {
		state.Fresh = state.Fresh || p.unheard[state.Key]
	}
	clear(p.unheard)
	p.idle = false
	for batch := range wire.Batches(states) {
		p.news.Put(&wire.GridNews{Runs: batch})
	}
}

func (w *writer) callGridmanager(owner string) {
	if w.gridPosts[owner] == nil {
		w.gridPosts[owner] = &gridPost{unheard: map[string]bool{}}
		go w.keepGridmanager(owner)
	}
}

// openGrid starts the gridmanagers of the runs that were loaded.
func (s *schedd) openGrid(ctx context.Context) {
	s.writer.gridPosts = map[string]*gridPost{}
	s.writer.keepGridmanager = func(owner string) { s.keepGridmanager(ctx, owner) }
	for _, owner := range s.writer.queue.GridOwners() {
		s.writer.callGridmanager(owner)
	}
}

func (s *schedd) reconfigureGrid(t *turn) {
	for _, post := range t.gridPosts {
		if post.news != nil {
			post.news.Put(s.gridNewsFor(post.user))
		}
	}
}

var errNoGridRuns = errors.New("the user has no runs on the grid")

// keepGridmanager runs one for as long as a user has runs. The first restart is immediate.
func (s *schedd) keepGridmanager(ctx context.Context, owner string) {
	for pause := time.Duration(0); ; pause = min(2*pause+time.Second/4, gridmanagerSteady) {
		began := time.Now()
		err := s.runGridmanager(ctx, owner)
		if errors.Is(err, errNoGridRuns) || ctx.Err() != nil {
			return
		}
		s.env.Logger.Warn("a gridmanager ended", "owner", owner, "error", err)
		if time.Since(began) > gridmanagerSteady {
			pause = 0
		}
		needed := make(chan bool, 1)
		// If this cannot be posted the schedd is stopping.
		_ = s.writer.post(ctx, command{urgent: true, run: func(t *turn) {
			t.gridPosts[owner].news = nil
			if pause > time.Second {
				t.queue.SetGridTrouble(t.now, owner, fmt.Sprintf("%s does not run, and the schedd's log has more: %v", grid.Manager, err))
			}
			needed <- !t.retireGridPost(owner)
		}})
		select {
		case again := <-needed:
			if !again || !flow.Pause(ctx, pause) {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// retireGridPost reports whether a user has no more use for a gridmanager.
func (t *turn) retireGridPost(owner string) bool {
	if slices.Contains(t.queue.GridOwners(), owner) {
		return false
	}
	delete(t.gridPosts, owner)
	return true
}

func (s *schedd) runGridmanager(ctx context.Context, owner string) error {
	user, err := s.accountOf(owner)
	if err != nil {
		return err
	}
	process, err := delegate.StartServant(s.env.Reaper, user, grid.Manager, s.gridmanagerEnv(user))
	if err != nil {
		return err
	}
	defer process.Dismiss()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	news := flow.NewMailbox[*wire.GridNews]()
	err = s.writer.post(ctx, command{urgent: true, run: func(t *turn) {
		post := t.gridPosts[owner] // which a later command of this turn may retire
		// Only after the commit is the queue sure to hold nothing that a crash could undo.
		t.after = append(t.after, func() {
			post.user, post.news = user, news
			news.Put(s.gridNewsFor(user))
			post.tell(t.queue.GridRuns(owner))
		})
	}})
	if err != nil {
		return err
	}
	in, retired := bufio.NewReader(process), make(chan bool, 1)
	go func() { retired <- s.awaitIdleGridmanager(ctx, owner); end(nil) }()
	err = flow.Converse(ctx, func() (*wire.GridReport, error) { return delegate.Receive[wire.GridReport](in) },
		func(report *wire.GridReport) error {
			return s.writer.postReport(ctx, command{run: func(t *turn) {
				t.queue.HearGrid(t.now, owner, report)
				t.judged = true // a resource's ad may have changed
			}})
		},
		news, func(batch []*wire.GridNews) error { return delegate.Send(process, batch) })
	end(err)
	if <-retired {
		return errNoGridRuns
	}
	return err
}

// awaitIdleGridmanager reports whether it has retired a user's post, or else returns when the context ends.
func (s *schedd) awaitIdleGridmanager(ctx context.Context, owner string) bool {
	for flow.Pause(ctx, s.inForce().grid.linger/2) {
		retired := make(chan bool, 1)
		err := s.writer.post(ctx, command{run: func(t *turn) {
			post := t.gridPosts[owner]
			retired <- post.idle && t.retireGridPost(owner)
			post.idle = true
		}})
		if err != nil {
			return false
		}
		select {
		case yes := <-retired:
			if yes {
				return true
			}
		case <-s.writer.stopped:
			return false
		}
	}
	return false
}

// gridmanagerEnv passes on, in a shared pool, only what finds Slurm and the configuration.
func (s *schedd) gridmanagerEnv(user account.Account) []string {
	if !s.env.Shared {
		return os.Environ()
	}
	env := []string{"HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "CONDOR_CONFIG"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
