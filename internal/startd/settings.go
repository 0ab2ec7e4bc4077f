package startd

import (
	"cmp"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
)

// settings is what the configuration says of this machine.
type settings struct {
	fixtures
	tuning
}

// fixtures are the settings that only a restart changes.
type fixtures struct {
	name                                 string
	starter                              bool
	provision                            provision
	tenure                               tenure
	cacheBytes                           int64
	firstUserUID, firstSlotUID, slotUIDs int
}

// fixedKnobs are theirs, but for those of the provision, and those that are acted on only at the start.
var fixedKnobs = []string{
	"INPUT_CACHE_SIZE", "FIRST_USER_UID", "FIRST_SLOT_UID", "SLOT_UID_COUNT", "BASE_CGROUP", "FILETRANSFER_PLUGINS", "ENABLE_URL_TRANSFERS", "SIGN_S3_URLS",
	"STARTD_NOCLAIM_SHUTDOWN", "STARTD_DEADLINE", "STARTD_DEADLINE_MARGIN",
}

// A tuning is the other settings. It never changes: a reconfiguration replaces it.
type tuning struct {
	ad              job.Packed // the attributes that come from them
	layout          []slots.Slot
	copied          slots.Copied
	announcements   []announcement
	affinity        affinity
	wrapper         string
	scripts         cmdline.Rules
	chronicle       chronicle
	urls            urlSettings
	selfTests       selfTests
	containers      *container.Site
	ceilings        job.Ceilings
	enforce         enforcement
	owner           policySettings
	shells          *classad.Expr // whether a job's owner may have one
	chirping        chirp.Site
	threadVariables []string
	setsHome        bool
	siteVariables   []string
	renice          *classad.Expr
	disk            diskSource
	stallAfter      time.Duration
	update, polling time.Duration
}

func (s *startd) tuned() *tuning { return s.tuning.Load() }

// configure reads the settings of a startd, or of a starter, that has what provide says.
func configure(env daemon.Env, starter bool, provide func(*knobs) provision) (settings, error) {
	k := &knobs{Reader: config.NewReader(env.Config)}
	s := settings{fixtures{
		name:         env.Host,
		starter:      starter,
		tenure:       k.tenure(),
		cacheBytes:   config.Read(k, k.Int, "INPUT_CACHE_SIZE") << 20,
		firstUserUID: int(config.Read(k, k.Int, "FIRST_USER_UID")),
		firstSlotUID: int(cmp.Or(config.Read(k, k.Int, "FIRST_SLOT_UID"), usualFirstSlotUID(env.Dirs.Execute))),
		slotUIDs:     int(max(config.Read(k, k.Int, "SLOT_UID_COUNT"), 1)),
	}, tuning{
		copied:          k.copied(),
		wrapper:         k.absolutePath("USER_JOB_WRAPPER"),
		scripts:         k.ScriptRules(),
		chronicle:       k.chronicle(),
		urls:            k.urlSettings(),
		selfTests:       k.selfTests(env.Shared),
		enforce:         k.enforcement(),
		shells:          config.Read(k, k.Expr, "ENABLE_SSH_TO_JOB"),
		threadVariables: k.List("STARTER_NUM_THREADS_ENV_VARS"),
		setsHome:        config.Read(k, k.Bool, "STARTER_SETS_HOME_ENV"),
		siteVariables:   k.variables("STARTER_JOB_ENVIRONMENT"),
		renice:          config.Read(k, k.Expr, "JOB_RENICE_INCREMENT"),
		disk:            k.diskSource(),
		stallAfter:      max(config.Read(k, k.Seconds, "TRANSFER_STALL_TIME"), time.Second),
		update:          max(config.Read(k, k.Seconds, "UPDATE_INTERVAL"), time.Second),
		polling:         max(config.Read(k, k.Seconds, "POLLING_INTERVAL"), time.Second),
	}}
	config.Read(k, k.Bool, "ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES") // for its errors
	var failures [3]error
	s.ceilings, failures[0] = job.ReadCeilings(k.Expr)
	s.chirping, failures[1] = chirp.LoadSite(env.Config)
	s.containers, failures[2] = container.ReadSite(env.Config, env.Shared)
	k.Note(failures[:]...)
	if name := k.Get("STARTD_NAME"); name != "" {
		s.name = layout.DaemonName(name, "", env.Host)
	}
	s.provision = provide(k)
	s.owner = k.policySettings(s.provision.layout)
	s.announcements, s.affinity = k.announcements(s.provision.inventory), k.affinity(s.provision.layout, process.Cores())
	base := k.refuseLogons(env, k.baseAd(env, s.name, s.provision.has))
	if !starter {
		base = s.tenure.describe(s.containers.Guard(base))
	}
	if s.ad, s.layout = k.describeSlots(base, s.provision); starter {
		s.forStarter()
	}
	var stamp job.Changes
	stamp.Int("DaemonLastReconfigTime", time.Now().Unix())
	s.ad = s.ad.With(&stamp)
	return s, k.Err()
}

// followConfiguration has a reconfiguration take effect. Runs go on as they were started.
func (s *startd) followConfiguration() {
	if s.env.NeedsRestart(fixedKnobs...); !s.starter {
		s.env.NeedsRestart((&knobs{Reader: config.NewReader(s.env.Config)}).provisionKnobs()...)
	}
	s.env.OnReconfigure(func(cfg *config.Config) (func(), error) {
		next, err := configure(s.env.With(cfg), s.starter, s.provision.again)
		return func() { s.retune(next) }, err
	})
}

func (s *startd) retune(next settings) {
	s.tuning.Store(&next.tuning)
	s.launchers.RunScriptsBy(next.scripts)
	s.warnOfAffinity()
	s.startSelfTests()
	ad := s.describe(s.diskKB.Load())
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.machine.Configure(ad, next.layout, next.copied); err != nil {
		s.env.Logger.Error("the machine's ad is out of date", "error", err)
	}
	s.usePolicy(next.owner)
	s.senses.base = ad
	s.review(time.Now(), true)
	flow.Signal(s.redescribe) // which mends an ad that was being made meanwhile
}
