package rooster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// Settings are the knobs of waking.
type Settings struct {
	Unhibernate, Rank           *classad.Expr
	Most                        int64 // tries in one interval, or 0
	Interval, Timeout, Lifetime time.Duration
	Subnets                     []netip.Prefix
	Command                     []string // or nil, for Wake-on-LAN
}

// Load reads them.
func Load(cfg *config.Config) (*Settings, error) {
	var s Settings
	r := config.NewReader(cfg)
	s.Unhibernate = config.Read(r, cfg.Expr, "ROOSTER_UNHIBERNATE")
	s.Rank = config.Read(r, cfg.Expr, "ROOSTER_UNHIBERNATE_RANK")
	s.Most = config.Read(r, cfg.Int, "ROOSTER_MAX_UNHIBERNATE")
	s.Interval = config.Read(r, cfg.Seconds, "ROOSTER_INTERVAL")
	s.Timeout = config.Read(r, cfg.Seconds, "ROOSTER_WAKE_TIMEOUT")
	s.Lifetime = config.Read(r, cfg.Seconds, "OFFLINE_EXPIRE_ADS_AFTER")
	const longestInterval = 30 * 24 * time.Hour // so that it can be doubled
	s.Interval, s.Timeout = min(max(s.Interval, time.Second), longestInterval), max(s.Timeout, time.Second)
	s.Unhibernate = cmp.Or(s.Unhibernate, classad.Literal(classad.Bool(false)))
	for _, text := range cfg.List("ROOSTER_SUBNETS") {
		subnet, err := netip.ParsePrefix(text)
		if err != nil || !subnet.Addr().Is4() || subnet.Bits() > 30 {
			r.Refuse("ROOSTER_SUBNETS", fmt.Sprintf("ROOSTER_SUBNETS lists %q, which is no IPv4 subnet such as 10.1.2.0/24", text), "")
		}
		s.Subnets = append(s.Subnets, subnet)
	}
	command, _ := words.Enclosed(cfg.Get("ROOSTER_WAKEUP_CMD"))
	var err error
	if s.Command, err = words.SplitArguments(command); err != nil {
		r.Refuse("ROOSTER_WAKEUP_CMD", "ROOSTER_WAKEUP_CMD: "+err.Error(), "")
	}
	return &s, r.Err()
}

// SubnetOf returns the subnet to which a machine's packet goes: one of the site's, or of the manager's own.
// Nothing that the machine says of itself can choose another.
func (s *Settings) SubnetOf(r Record, own []netip.Prefix) (netip.Prefix, error) {
	known := slices.Concat(s.Subnets, own)
	at := slices.IndexFunc(known, func(subnet netip.Prefix) bool { return subnet.Contains(r.Address) })
	switch _, err := power.ParseHardware(r.Hardware); {
	case !r.Direct:
		return netip.Prefix{}, fmt.Errorf("it is behind the NAT at %v, which no broadcast passes, and the manager has no ROOSTER_WAKEUP_CMD", r.Address)
	case at < 0:
		return netip.Prefix{}, fmt.Errorf("its address, %v, is in no IPv4 subnet of the manager's, which has neither that one in ROOSTER_SUBNETS nor a ROOSTER_WAKEUP_CMD", r.Address)
	case err != nil:
		return netip.Prefix{}, fmt.Errorf("its HardwareAddress: %w", err)
	}
	return known[at], nil
}
