package manager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/accountant"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// accounts serves those who change the accounts, and those who ask what follows from them.
type accounts struct {
	wire.UnimplementedAccountantServer
	*manager
}

// Edit stores a change before it takes effect, so one that is refused has none.
func (m accounts) Edit(ctx context.Context, edit *wire.AccountEdit) (*wire.Empty, error) {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	now, halfLife := time.Now(), m.settings.HalfLife
	stored, err := m.stored(now), m.resolve(edit)
	m.mu.Unlock()
	trial := accountant.Open(stored.State, halfLife)
	if err == nil {
		err = trial.Edit(now, edit)
	}
	if err != nil {
		return nil, invalid("%v", err)
	}
	stored.State = trial.State(now)
	if err := m.storage.write(accountsDocument, stored); err != nil {
		return nil, status.Errorf(codes.ResourceExhausted, "nothing was changed, since the accounts cannot be stored: %v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.ledger.Edit(time.Now(), edit) // it fails only to cancel a lease that has just ended
	m.logger.Info("an account was changed", "by", access.CallerOf(ctx).User, "change", edit.Verb, "name", edit.Name, "amount", edit.Amount)
	flow.Signal(m.wake)
	return &wire.Empty{}, nil
}

// resolve checks the name in an edit, and spells a group's as the configuration does.
func (m accounts) resolve(edit *wire.AccountEdit) error {
	group := m.settings.Groups[strings.ToLower(edit.Name)]
	switch name, domain := account.Split(edit.Name); {
	case group != nil:
		edit.Name = group.Name
	case edit.Verb == wire.AccountEdit_RESET_ALL, edit.Verb == wire.AccountEdit_DELETE, edit.Name == negotiator.RootGroup:
	case len(edit.Name) > 2*job.MaxSubmitter || !utf8.ValidString(edit.Name):
		return fmt.Errorf("%.60q cannot be the name of a submitter", edit.Name)
	case name == "" || domain == "":
		return fmt.Errorf("%q is no group, and a submitter's name has a domain, as in %s@%s", edit.Name, cmp.Or(name, "user"), m.env.UIDDomain)
	}
	return nil
}

var bounds = map[negotiator.Bound]wire.Hindrance_Bound{
	negotiator.Ceiling: wire.Hindrance_CEILING, negotiator.GroupQuota: wire.Hindrance_QUOTA,
	negotiator.ConcurrencyLimit: wire.Hindrance_LIMIT, negotiator.Recounting: wire.Hindrance_RECOUNT,
}

// Hinder asks the negotiator about a job.
func (m accounts) Hinder(_ context.Context, waiter *wire.Waiter) (*wire.Hindrance, error) {
	ad, err := job.Packed(waiter.Job).Unpack(nil)
	if err != nil {
		return nil, invalid("the job's ad: %v", err)
	}
	user := job.Of(ad).Text("User")
	request := &negotiator.Request{
		User: user, Submitter: job.Submitter(ad, user), Ad: ad, Mentions: match.Follow(ad, match.NamesOf("Requirements", "Rank", "ConcurrencyLimits")).Target,
	}
	nodes, id := int64(1), job.ID{Cluster: int(job.Of(ad).Int("ClusterId")), Proc: int(job.Of(ad).Int("ProcId"))}
	if job.Of(ad).Int("JobUniverse") == job.Parallel {
		nodes, id.Proc = int64(job.Of(ad).Nodes()), 0
	}
	m.mu.Lock()
	r, settings := m.survey(time.Now()), m.settings
	m.addStanding(&r.Snapshot, request.Submitter)
	awaited, kept, booked := slices.Clone(m.expected), m.kept(), m.booked(user, id)
	m.mu.Unlock()
	found := negotiator.Hinder(r.Snapshot, request, nodes, booked...)
	answer := &wire.Hindrance{
		Bound: bounds[found.Bound], Name: found.Name, Used: found.Used, Needed: found.Needed, Most: found.Most, KeptFor: found.KeptFor,
		Own: shareOf(&found.Own), Rival: shareOf(found.Rival), Kept: kept,
	}
	switch found.Bound {
	case negotiator.ConcurrencyLimit:
		if _, answer.Knob, err = settings.LimitOn(found.Name); err != nil {
			answer.Problem = err.Error()
		}
	case negotiator.GroupQuota:
		answer.Knob = settings.QuotaKnob(found.Name)
	case negotiator.Recounting:
		answer.Name = strings.Join(awaited, ", ")
	}
	return answer, nil
}

func shareOf(s *negotiator.Share) *wire.Position {
	if s == nil {
		return nil
	}
	return &wire.Position{Submitter: s.Submitter, Priority: s.Priority, Used: s.Used, Floor: s.Floor, Group: s.Group.String(), GroupUsed: s.GroupUsed, Quota: s.Quota}
}
