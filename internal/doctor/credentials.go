package doctor

import (
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// A Credential is a certificate or a token.
type Credential struct {
	What, File string
	Unreadable string    // why, if it is
	From, To   time.Time // zero if not known
	Expired    bool      // whatever those say
	RenewAt    time.Time // zero if nothing renews it
	Exposed    bool      // other users can read its secret
	Remedy     string    // for one that is of no more use
}

const (
	expiryNotice = 14 * 24 * time.Hour
	// renewalSlack covers the longest pause between two tries at a renewal.
	renewalSlack = 2 * time.Hour
)

// Certificates judges the credentials of this machine and this user.
func Certificates(now time.Time, credentials []Credential) Section {
	s := Section{Name: "certificates"}
	if len(credentials) == 0 {
		return s.skip("there is none that you can read; a pool needs none until another machine joins")
	}
	for _, c := range credentials {
		if c.Exposed {
			s.fail("run `chmod 600` on it", "other users can read %s, and so act in its name", c.File)
		}
		switch until := c.To.Format(time.DateTime); {
		case c.Unreadable != "":
			s.fail(c.Remedy, "%s cannot be read: %s", c.What, c.Unreadable)
		case now.Before(c.From):
			s.fail("set this machine's clock, which is behind", "%s is valid only from %s", c.What, c.From.Format(time.DateTime))
		case c.Expired:
			s.warn(c.Remedy, "%s has expired", c.What)
		case c.To.IsZero():
			s.note("%s has not expired", c.What)
		case now.After(c.To):
			s.fail(c.Remedy, "%s expired at %s", c.What, until)
		case !c.RenewAt.IsZero() && now.Sub(c.RenewAt) > renewalSlack:
			s.warn(c.Remedy, "%s should have been renewed by now, and expires at %s", c.What, until)
		case c.RenewAt.IsZero() && c.To.Sub(now) < expiryNotice:
			s.warn(c.Remedy, "%s expires at %s", c.What, until)
		default:
			s.note("%s is valid until %s", c.What, c.To.Format(time.DateOnly))
		}
	}
	return s
}

// Past these, events are out of order and deferred jobs mistimed; and then new certificates are refused.
const (
	noticeableSkew = 10 * time.Second
	harmfulSkew    = 5 * time.Minute
)

// Clocks compares the time in each master's ad with the time at which the manager received it.
func Clocks(masters []*classad.Ad) Section {
	s := Section{Name: "clocks"}
	if len(masters) < 2 {
		return s.skip("no other machine of the pool can be seen")
	}
	skewOf := func(ad *classad.Ad) time.Duration {
		return time.Unix(job.Of(ad).Int("MyCurrentTime"), 0).Sub(time.Unix(job.Of(ad).Int("LastHeardFrom"), 0))
	}
	masters = slices.Clone(masters)
	slices.SortStableFunc(masters, func(a, b *classad.Ad) int { return int((skewOf(b).Abs() - skewOf(a).Abs()).Seconds()) })
	agree := 0
	for _, ad := range masters {
		skew, report, way := skewOf(ad), s.warn, "ahead of"
		if skew.Abs() < noticeableSkew {
			agree++
			continue
		}
		if skew.Abs() >= harmfulSkew {
			report = s.fail
		}
		if skew < 0 {
			way = "behind"
		}
		report("run a time service, such as chrony, on both", "the clock of %s is %v %s the manager's", job.Of(ad).Text("Machine"), skew.Abs(), way)
	}
	s.note("%d of %s within %v of the manager", agree, phrase.Count(len(masters), "machine"), noticeableSkew)
	return s
}
