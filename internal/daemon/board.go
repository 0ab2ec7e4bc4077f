package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// AdType returns the MyType of a daemon's own ad, or "" if it has none.
func AdType(daemon string) string {
	return map[string]string{layout.Master: wire.MasterAd, layout.Manager: wire.CollectorAd, layout.Schedd: wire.ScheddAd, layout.Startd: wire.StartdAd}[daemon]
}

// A description is what the configuration says of a daemon's ad.
type description struct {
	ad      job.Packed
	refresh time.Duration
}

// A board holds what a daemon has to say of itself.
type board struct {
	started time.Time
	changed chan struct{}
	address atomic.Pointer[string] // of its port, once that is open

	mu           sync.Mutex
	description  description
	reconfigured time.Time
	state        job.Packed
	submitters   map[string]job.Packed // never changed, only replaced
	vitals       vitals
}

func newBoard() *board { return &board{started: time.Now(), changed: make(chan struct{}, 1)} }

func (e Env) describe(cfg *config.Config) (description, error) {
	var ad job.Changes
	ad.Text("MyType", AdType(e.name))
	ad.Text("Name", e.Name())
	ad.Text("Machine", e.Host)
	ad.Text("CondorVersion", version.Condor())
	ad.Text("CondorPlatform", version.Platform())
	ad.Int("DaemonStartTime", e.board.started.Unix())
	ad.Int("PID", int64(os.Getpid()))
	ad.Int("RealUid", int64(e.Self.UID))
	ad.Raw("DetectedCpus", cfg.Get("DETECTED_CPUS"))
	ad.Raw("DetectedMemory", cfg.Get("DETECTED_MEMORY"))
	site, err := SiteAttributes(cfg, layout.Subsystem(e.name))
	refresh, failed := cfg.Seconds(e.ownKnob(cfg, "UPDATE_INTERVAL"))
	return description{site.With(&ad), max(refresh, time.Second)}, errors.Join(err, failed)
}

// SiteAttributes returns the attributes that a subsystem's _ATTRS knob adds to its ad.
func SiteAttributes(cfg *config.Config, subsystem string) (ad job.Packed, _ error) {
	var failures []error
	for _, knob := range []string{subsystem + "_EXPRS", subsystem + "_ATTRS"} {
		for _, name := range cfg.List(knob) {
			name = strings.TrimPrefix(name, "+")
			expr, err := cfg.Expr(name)
			if !job.IsName(name) {
				err = cfg.Problem(knob, fmt.Sprintf("%s lists %q, which cannot be the name of an attribute", knob, name), "")
			} else if expr != nil {
				var attribute job.Changes
				attribute.Expr(name, expr)
				ad = ad.With(&attribute)
			}
			failures = append(failures, err)
		}
	}
	return ad, errors.Join(failures...)
}

func (b *board) describe(d description) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.description, b.reconfigured = d, time.Now()
	flow.Signal(b.changed)
}

// Post puts a daemon's present state in its ad, in place of what it posted before. A schedd also gives the ads of
// its submitters, by name, in a map that it no longer changes. Only what differs goes to the manager.
func (e Env) Post(state job.Packed, submitters map[string]job.Packed) {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	if state != b.state || !maps.Equal(submitters, b.submitters) {
		b.state, b.submitters = state, submitters
		flow.Signal(b.changed)
	}
}

// Ad returns the daemon's own ad.
func (e Env) Ad() job.Packed {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	state := b.state.Changes()
	state.Text("MyAddress", e.Address(e.name))
	if e.name == layout.Schedd {
		state.Text("ScheddIpAddr", e.Address(e.name))
	}
	state.Int("DaemonLastReconfigTime", b.reconfigured.Unix())
	state.Int("MyCurrentTime", time.Now().Unix())
	return b.description.ad.With(b.vitals.read(e).Changes()).With(state)
}

// attend keeps the manager told of the daemon, and obeys the commands that come through it.
func (e Env) attend(ctx context.Context, conn *grpc.ClientConn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := wire.NewAdminClient(conn).Attend(ctx)
	if err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(bulletin *wire.Bulletin) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(bulletin) // if it fails, Recv says why
	}
	posted := make(chan struct{})
	go func() {
		defer close(posted)
		e.keepPosted(ctx, send)
	}()
	obey := func(ctx context.Context, command *wire.Command) *wire.Answer {
		if command.Sender != nil && !layout.Runs(e.Config, layout.Manager) {
			command.Sender.Judged = false // no manager elsewhere overrules this machine's lists
		}
		return e.Obey(ctx, command)
	}
	err = serveCommands(ctx, stream.Recv, func(answer *wire.Answer) { send(&wire.Bulletin{Answer: answer}) }, obey)
	cancel()
	<-posted // or it could take a signal that is meant for the next connection
	return err
}

func (e Env) keepPosted(ctx context.Context, send func(*wire.Bulletin)) {
	var told map[string]job.Packed
	for ctx.Err() == nil {
		e.board.mu.Lock()
		submitters, refresh := e.board.submitters, e.board.description.refresh
		e.board.mu.Unlock()
		send(&wire.Bulletin{Ad: string(e.Ad()), Submitters: news(told, submitters)})
		told = submitters
		select {
		case <-ctx.Done():
		case <-e.board.changed:
		case <-time.After(refresh):
		}
	}
}

// news returns the ads that have changed, with an empty one for each that has gone.
func news(before, now map[string]job.Packed) map[string]string {
	changes := map[string]string{}
	for _, ads := range []map[string]job.Packed{before, now} {
		for name := range ads {
			if before[name] != now[name] {
				changes[name] = string(now[name])
			}
		}
	}
	return changes
}
