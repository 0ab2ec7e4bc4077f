package startd

import (
	"context"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// RunStarter serves the jobs of the local and scheduler universes. It is a startd that no manager knows of: it
// has no slots, and runs whatever the schedd beside it sends. So those jobs outlive a restart of that schedd.
func RunStarter(ctx context.Context, env daemon.Env) (err error) {
	env.Dirs.Spool = filepath.Join(env.Dirs.Spool, "starter")
	if env.Dirs.Execute, err = filepath.Abs(env.Config.Get("LOCAL_UNIV_EXECUTE")); err == nil {
		err = env.Dirs.Create(env.Shared)
	}
	if err != nil {
		return err
	}
	settings, err := configure(env, true, (*knobs).undivided)
	if err != nil {
		return err
	}
	return serve(ctx, env, settings, func(s *startd) error {
		s.mu.Lock()
		s.linkTo(&wire.ScheddAddress{Name: env.Host, Socket: env.Dirs.Socket(layout.Schedd)})
		s.mu.Unlock()
		env.Ready()
		<-ctx.Done()
		return nil
	})
}

// forStarter drops the settings that are for a pool's jobs.
func (s *settings) forStarter() {
	s.owner, s.cacheBytes, s.threadVariables = noPolicy(), 0, nil
	s.affinity, s.chronicle, s.layout = affinity{}, chronicle{}, slots.Undivided()
	s.urls = urlSettings{} // its jobs transfer nothing, so no plug-in is asked
	s.selfTests = selfTests{}
	s.ad = s.ad.With(job.Packed("Start = true\n").Changes())
}
