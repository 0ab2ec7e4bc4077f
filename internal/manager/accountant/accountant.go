// Package accountant keeps what each submitter and group has used, and the priority that follows from it.
// It touches no disk, clock or network.
//
// Usage changes only when a claim begins or ends, and between two such moments the priority follows a known
// curve. So an account is brought up to date when it is used, and nothing ticks.
package accountant

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// LeastPriority is the real priority of a newcomer, and the best there is.
const LeastPriority = 0.5

// An Account is the record of one submitter or group. Its exported fields are what is stored.
type Account struct {
	Priority float64 // the real one: the weight in use, averaged with the half-life
	Settings [settings]Value

	Seconds, WeightedSeconds float64 // accumulated
	Began, Last              int64   // of usage, in Unix seconds

	slots  int64
	weight float64
	asOf   time.Time
}

// A Setting is one of the values that an administrator gives an account.
type Setting int

// The settings.
const (
	Factor Setting = iota
	Floor
	Ceiling
	settings
)

// A Value is a setting. While it has a lease, that takes the place of the rest.
type Value struct {
	Set    bool    `json:",omitzero"`
	Amount float64 `json:",omitzero"`
	Lease  Lease   `json:",omitzero"`
}

// A Lease is a value for a while.
type Lease struct {
	Set    bool
	Amount float64
	Until  int64 // in Unix seconds
}

// Get returns a setting, if the account has it.
func (a *Account) Get(setting Setting) (amount float64, set bool) {
	v := a.Settings[setting]
	if v.Lease.Until != 0 {
		return v.Lease.Amount, v.Lease.Set
	}
	return v.Amount, v.Set
}

// InUse returns the slots that the account is being charged for, and their weight.
func (a *Account) InUse() (slots int64, weight float64) { return a.slots, a.weight }

// A Ledger is all the accounts. One goroutine uses it at a time.
type Ledger struct {
	halfLife time.Duration
	accounts map[string]*Account
	expiries []int64 // of the leases that have been given
}

// State is a ledger as it is stored.
type State struct {
	AsOf     time.Time
	Accounts map[string]Account
}

// Open returns a ledger in which nobody has a slot. The zero state gives an empty one.
func Open(state State, halfLife time.Duration) *Ledger {
	l := &Ledger{halfLife: halfLife, accounts: map[string]*Account{}}
	for name, a := range state.Accounts {
		a.asOf, a.slots, a.weight = state.AsOf, 0, 0
		l.accounts[name] = &a
		for _, v := range a.Settings {
			if v.Lease.Until != 0 {
				l.expiries = append(l.expiries, v.Lease.Until)
			}
		}
	}
	return l
}

// State returns all the accounts as they are now.
func (l *Ledger) State(now time.Time) State {
	state := State{AsOf: now, Accounts: make(map[string]Account, len(l.accounts))}
	for name := range l.accounts {
		state.Accounts[name] = l.Look(now, name)
	}
	return state
}

// Forget drops all but some of the accounts that have neither a slot nor a setting, and returns the names. It keeps those with
// the worst priorities, and then the most usage. Any user can make up names, so there would be no end to them.
func (l *Ledger) Forget(now time.Time, keep int) (names []string) {
	if len(l.accounts) <= keep {
		return nil
	}
	for name, a := range l.accounts {
		if l.advance(now, a); a.slots == 0 && a.Settings == [settings]Value{} {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(x, y string) int {
		a, b := l.accounts[x], l.accounts[y]
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.WeightedSeconds, a.WeightedSeconds), cmp.Compare(x, y))
	})
	names = names[min(keep, len(names)):]
	for _, name := range names {
		delete(l.accounts, name)
	}
	return names
}

// SetHalfLife changes how fast usage is forgotten from now on.
func (l *Ledger) SetHalfLife(now time.Time, halfLife time.Duration) {
	for _, a := range l.accounts {
		l.advance(now, a)
	}
	l.halfLife = halfLife
}

// Look returns an account as it is now. Whoever has none is a newcomer.
func (l *Ledger) Look(now time.Time, name string) Account {
	a := l.accounts[name]
	if a == nil {
		return Account{Priority: LeastPriority}
	}
	l.advance(now, a)
	return *a
}

func (l *Ledger) open(now time.Time, name string) *Account {
	if l.accounts[name] == nil {
		l.accounts[name] = &Account{Priority: LeastPriority, asOf: now}
	}
	l.advance(now, l.accounts[name])
	return l.accounts[name]
}

// forgotten returns the part of a priority that a span of time replaces.
func (l *Ledger) forgotten(span time.Duration) float64 {
	return -math.Expm1(-math.Ln2 * span.Seconds() / l.halfLife.Seconds())
}

func (l *Ledger) advance(now time.Time, a *Account) {
	span := max(now.Sub(a.asOf), 0) // the clock may have been set back
	a.asOf = now
	a.Priority = max(a.Priority+(a.weight-a.Priority)*l.forgotten(span), LeastPriority)
	if a.slots > 0 {
		a.Seconds += float64(a.slots) * span.Seconds()
		a.WeightedSeconds += a.weight * span.Seconds()
		a.Last = now.Unix()
	}
	for i := range a.Settings {
		if lease := &a.Settings[i].Lease; lease.Until <= now.Unix() {
			*lease = Lease{}
		}
	}
}

// Charge notes that an account has some more slots of one weight or, with a negative count, fewer.
func (l *Ledger) Charge(now time.Time, name string, count int64, weight float64) {
	a := l.open(now, name)
	if a.slots, a.weight = a.slots+count, a.weight+float64(count)*weight; a.slots <= 0 {
		a.slots, a.weight = 0, 0 // with no rounding left over
	}
	if a.Last = now.Unix(); a.Began == 0 {
		a.Began = a.Last
	}
}

// Arrears charges for a slot that has been in use, unseen, for a while until now.
func (l *Ledger) Arrears(now time.Time, name string, span time.Duration, weight float64) {
	a := l.open(now, name)
	a.Priority += weight * l.forgotten(span)
	a.Seconds += span.Seconds()
	a.WeightedSeconds += weight * span.Seconds()
}

// NextExpiry returns when the next lease ends, or the zero time.
func (l *Ledger) NextExpiry(now time.Time) time.Time {
	if l.expiries = slices.DeleteFunc(l.expiries, func(until int64) bool { return until <= now.Unix() }); len(l.expiries) == 0 {
		return time.Time{}
	}
	return time.Unix(slices.Min(l.expiries), 0)
}
