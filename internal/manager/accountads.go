package manager

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/accountant"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/manager/sharing"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A statement is the accounts at one moment, from which their ads are made.
type statement struct {
	*sharing.Settings
	accountant.State
	negotiator string
	size       float64
	quotas     map[*negotiator.Group]negotiator.Quota
	limits     map[string]float64 // in use
	idle       map[string]float64 // the cores that each submitter's idle jobs ask for

	wanted, subtree map[*negotiator.Group]float64 // in use or asked for; and in use with the subgroups
	claims          map[*negotiator.Group]float64 // the sum of the inverse priorities of its active submitters
}

// accountingAds returns an ad for each group, and then for each submitter who has an account or an idle job.
func (m *manager) accountingAds() (ads []job.Packed) {
	s := m.statement(time.Now())
	submitters := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Accounts)), func(name string) bool { return !strings.Contains(name, "@") })
	for _, name := range submitters {
		account, group := s.Accounts[name], s.Groups.Of(name)
		_, weight := account.InUse()
		if s.wanted[group] += weight + s.idle[name]; weight+s.idle[name] > 0 {
			s.claims[group] += 1 / (account.Priority * factorOf(&account, s.Factor(name)))
		}
		for ; group != nil; group = group.Parent {
			s.subtree[group] += weight
		}
		s.subtree[nil] += weight
	}
	for _, group := range s.Groups.Sorted() {
		ads = append(ads, s.groupAd(group))
	}
	for _, name := range submitters {
		ads = append(ads, s.submitterAd(name))
	}
	return ads
}

func (m *manager) statement(now time.Time) *statement {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &statement{
		Settings: m.settings, State: m.ledger.State(now), size: m.poolSize(), limits: map[string]float64{}, idle: map[string]float64{},
		negotiator: m.negotiatorName(),
		wanted:     map[*negotiator.Group]float64{}, subtree: map[*negotiator.Group]float64{}, claims: map[*negotiator.Group]float64{},
	}
	for charge, count := range m.held {
		for name, amount := range charge.Limits.All() {
			s.limits[name] += amount * float64(count)
		}
	}
	for _, schedd := range m.schedds {
		for _, k := range schedd.kinds {
			s.idle[k.Submitter] += float64(k.idle * max(job.Of(k.Ad).Int("RequestCpus"), 1))
			s.Accounts[k.Submitter] = m.ledger.Look(now, k.Submitter)
		}
	}
	s.quotas = s.Quotas(s.size)
	return s
}

func (s *statement) common(name string, account *accountant.Account, factor float64, group *negotiator.Group) *job.Changes {
	var ad job.Changes
	slots, weight := account.InUse()
	ad.Text("MyType", wire.AccountingAd)
	ad.Text("Name", name)
	ad.Text("NegotiatorName", s.negotiator)
	ad.Int("LastUpdate", s.AsOf.Unix())
	ad.Int("LastHeardFrom", s.AsOf.Unix())
	ad.Text("AccountingGroup", group.String())
	ad.Real("Priority", cmp.Or(account.Priority, accountant.LeastPriority)*factor)
	ad.Real("PriorityFactor", factor)
	ad.Int("ResourcesUsed", slots)
	ad.Real("WeightedResourcesUsed", weight)
	ad.Real("AccumulatedUsage", account.Seconds)
	ad.Real("WeightedAccumulatedUsage", account.WeightedSeconds)
	ad.Int("BeginUsageTime", account.Began)
	ad.Int("LastUsageTime", account.Last)
	return &ad
}

func (s *statement) groupAd(g *negotiator.Group) job.Packed {
	const last, noQuota = 3.4e38, 3.3e38 // HTCondor's sort keys
	account, config, quota := s.Accounts[g.String()], cmp.Or(g, &negotiator.Group{Surplus: true}), s.quotas[g]
	ad := s.common(g.String(), &account, s.GroupFactor(g), config.Parent)
	policy, key := "no", noQuota
	if config.Autoregroup {
		policy = "regroup"
	} else if config.Surplus {
		policy = "byquota"
	}
	if _, weight := account.InUse(); g == nil {
		key = last
	} else if quota.Subtree > 0 {
		key = weight / quota.Subtree
	}
	ad.Bool("IsAccountingGroup", true)
	ad.Real("ConfigQuota", config.Quota)
	if g != nil && s.Oversubscribed { // its own submitters may then have all that its subgroups leave
		quota.Own = quota.Subtree
	}
	ad.Real("EffectiveQuota", quota.Own)
	ad.Real("SubtreeQuota", quota.Subtree)
	ad.Text("SurplusPolicy", policy)
	ad.Real("GroupSortKey", key)
	ad.Real("Requested", s.wanted[g])
	ad.Real("HierWeightedResourcesUsed", s.subtree[g])
	if g == nil {
		return ad.Packed() + s.limitsInUse()
	}
	return ad.Packed()
}

func (s *statement) limitsInUse() job.Packed {
	byAttribute := map[string]float64{}
	for name, amount := range s.limits {
		byAttribute["ConcurrencyLimit_"+strings.ReplaceAll(name, ".", "_")] += amount
	}
	var ad job.Changes
	for _, attribute := range slices.Sorted(maps.Keys(byAttribute)) {
		if job.IsName(attribute) {
			ad.Real(attribute, byAttribute[attribute])
		}
	}
	return ad.Packed()
}

func (s *statement) submitterAd(name string) job.Packed {
	account, group := s.Accounts[name], s.Groups.Of(name)
	factor := factorOf(&account, s.Factor(name))
	ad := s.common(name, &account, factor, group)
	floor, _ := account.Get(accountant.Floor)
	ceiling, capped := account.Get(accountant.Ceiling)
	if !capped {
		ceiling = -1
	}
	var share float64
	if _, weight := account.InUse(); weight+s.idle[name] > 0 {
		share = 1 / (account.Priority * factor) / s.claims[group]
	}
	ad.Bool("IsAccountingGroup", false)
	ad.Raw("Floor", strconv.FormatFloat(floor, 'f', -1, 64))
	ad.Raw("Ceiling", strconv.FormatFloat(ceiling, 'f', -1, 64))
	ad.Real("Requested", s.idle[name])
	ad.Real("SubmitterShare", share)
	ad.Real("SubmitterLimit", share*s.quotas[group].Own)
	return ad.Packed()
}
