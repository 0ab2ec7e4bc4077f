package scribe

import (
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/mail"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Scribe holds a site's settings, and never changes.
type Scribe struct {
	Mail mail.Office

	userFormat, userXML eventlog.Format

	events          file
	eventOptions    string
	eventFormat     eventlog.Format
	eventAttributes string
	sync, lock      bool

	history        file
	daily, monthly bool
}

// A file is one of the site's logs. With no path it is not written, and with no maxSize it may grow without end.
type file struct {
	path          string
	maxSize, keep int64
}

// Configure reads the settings, and reports all that are wrong.
func Configure(cfg *config.Config, uidDomain string) (*Scribe, error) {
	k := knobs{Reader: config.NewReader(cfg)}
	s := &Scribe{
		Mail: mail.Configure(cfg, uidDomain), eventAttributes: cfg.Get("EVENT_LOG_JOB_AD_INFORMATION_ATTRS"),
		events: file{k.path("EVENT_LOG"), k.size("EVENT_LOG_MAX_SIZE"), k.count("EVENT_LOG_MAX_ROTATIONS")},
		sync:   k.flag("EVENT_LOG_FSYNC"), lock: k.flag("EVENT_LOG_LOCKING"),
		history: file{maxSize: k.size("MAX_HISTORY_LOG"), keep: k.count("MAX_HISTORY_ROTATIONS")},
		daily:   k.flag("ROTATE_HISTORY_DAILY"), monthly: k.flag("ROTATE_HISTORY_MONTHLY"),
	}
	if s.events.keep == 0 {
		s.events.maxSize = 0
	}
	if cfg.Configured("HISTORY") {
		s.history.path = k.path("HISTORY")
	}
	if !k.flag("ENABLE_HISTORY_ROTATION") {
		s.history.maxSize, s.daily, s.monthly = 0, false, false
	}
	s.userFormat = k.format("DEFAULT_USERLOG_FORMAT_OPTIONS", cfg.Get("DEFAULT_USERLOG_FORMAT_OPTIONS"))
	s.userXML, _ = eventlog.ParseFormat(cfg.Get("DEFAULT_USERLOG_FORMAT_OPTIONS") + " XML") // the line above reports an error
	if s.eventOptions = "LEGACY " + cfg.Get("EVENT_LOG_FORMAT_OPTIONS"); k.flag("EVENT_LOG_USE_XML") {
		s.eventOptions += " XML"
	}
	s.eventFormat = k.format("EVENT_LOG_FORMAT_OPTIONS", s.eventOptions)
	if s.events.path != "" && s.events.path == s.history.path {
		k.fail("EVENT_LOG", "it is the same file as HISTORY")
	}
	return s, k.Err()
}

// CallBytes returns how much may go to an owner's log at once, or 0 for no limit of its own. A file is rotated only
// between two calls, so they are kept well below its size. Mail goes one at a time.
func (s *Scribe) CallBytes(owner string) int {
	const callsPerFile = 8
	switch owner {
	case logwriter.EventLog:
		return int((s.events.maxSize + callsPerFile - 1) / callsPerFile)
	case logwriter.History:
		return int((s.history.maxSize + callsPerFile - 1) / callsPerFile)
	case logwriter.Mail:
		return 1
	}
	return 0
}

// Keeping returns how an owner's log is kept, or nil for a user's.
func (s *Scribe) Keeping(owner string, now time.Time) *wire.SiteLog {
	switch year, month, day := now.Date(); owner {
	case logwriter.EventLog:
		return &wire.SiteLog{MaxSize: s.events.maxSize, Keep: int32(s.events.keep), NoSync: !s.sync, Lock: s.lock, Format: s.eventOptions}
	case logwriter.History:
		keeping := &wire.SiteLog{History: true, MaxSize: s.history.maxSize, Keep: int32(s.history.keep)}
		if !s.daily {
			day = 1
		}
		if s.daily || s.monthly {
			keeping.StaleBefore = time.Date(year, month, day, 0, 0, 0, 0, now.Location()).Unix()
		}
		return keeping
	}
	return nil
}

// knobs reads a configuration, and gathers what is wrong with it.
type knobs struct {
	*config.Reader
}

func (k *knobs) fail(knob, cause string) {
	k.Refuse(knob, knob+": "+cause, "")
}

func (k *knobs) flag(knob string) bool { return config.Read(k, k.Bool, knob) }

func (k *knobs) count(knob string) int64 {
	const most = 1 << 20
	return min(max(config.Read(k, k.Int, knob), 0), most)
}

func (k *knobs) size(knob string) int64 {
	size, age, err := k.LogLimit(knob)
	if k.Note(err); age > 0 {
		k.fail(knob, "this log is rotated by its size, not by its age")
	}
	return size
}

func (k *knobs) path(knob string) string {
	path := k.Get(knob)
	if path != "" && !filepath.IsAbs(path) {
		k.fail(knob, path+" is not an absolute path; start it with $(LOG)/")
	}
	return path
}

func (k *knobs) format(knob, options string) eventlog.Format {
	format, err := eventlog.ParseFormat(options)
	if err != nil {
		k.fail(knob, err.Error())
	}
	return format
}
