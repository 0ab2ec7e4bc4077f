package accountant

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// most bounds every amount, so that products and sums of them stay finite.
const most = 1e15

// Edit carries out an administrator's change, or changes nothing and says why.
func (l *Ledger) Edit(now time.Time, edit *wire.AccountEdit) error {
	if err := check(edit); err != nil {
		return err
	}
	if edit.Verb == wire.AccountEdit_RESET_ALL {
		for name := range l.accounts {
			l.open(now, name).resetUsage(now)
		}
		return nil
	}
	a, existed := l.Look(now, edit.Name), l.accounts[edit.Name] != nil
	if err := a.edit(now, edit); err != nil {
		return err
	}
	if edit.LeaseSeconds > 0 {
		l.expiries = append(l.expiries, now.Unix()+edit.LeaseSeconds)
	}
	switch {
	case edit.Verb == wire.AccountEdit_DELETE && a.slots == 0:
		delete(l.accounts, edit.Name)
	case existed || edit.Verb != wire.AccountEdit_RESET_USAGE:
		a.asOf, l.accounts[edit.Name] = now, &a
	}
	return nil
}

func check(edit *wire.AccountEdit) error {
	least := map[wire.AccountEdit_Verb]float64{
		wire.AccountEdit_SET_FACTOR: 1, wire.AccountEdit_SET_CEILING: -1,
	}[edit.Verb]
	switch {
	case edit.Cancel:
	case math.IsNaN(edit.Amount) || edit.Amount < least || edit.Amount > most:
		return fmt.Errorf("%v is not between %v and %v", edit.Amount, least, most)
	case edit.LeaseSeconds < 0 || edit.LeaseSeconds > math.MaxInt32:
		return fmt.Errorf("a lease cannot last %d seconds", edit.LeaseSeconds)
	}
	return nil
}

func (a *Account) resetUsage(now time.Time) {
	a.Seconds, a.WeightedSeconds, a.Began = 0, 0, now.Unix()
}

func (a *Account) edit(now time.Time, edit *wire.AccountEdit) error {
	switch edit.Verb {
	case wire.AccountEdit_SET_FACTOR:
		return a.Settings[Factor].edit(now, edit, true)
	case wire.AccountEdit_SET_FLOOR:
		return a.Settings[Floor].edit(now, edit, edit.Amount > 0)
	case wire.AccountEdit_SET_CEILING:
		return a.Settings[Ceiling].edit(now, edit, edit.Amount >= 0)
	case wire.AccountEdit_SET_PRIORITY:
		a.Priority = max(edit.Amount, LeastPriority)
	case wire.AccountEdit_SET_USAGE:
		a.WeightedSeconds = edit.Amount
	case wire.AccountEdit_SET_BEGIN:
		a.Began = int64(edit.Amount)
	case wire.AccountEdit_SET_LAST:
		a.Last = int64(edit.Amount)
	case wire.AccountEdit_RESET_USAGE:
		a.resetUsage(now)
	case wire.AccountEdit_DELETE: // whoever still has slots starts afresh with them
		*a = Account{Priority: LeastPriority, Began: now.Unix(), slots: a.slots, weight: a.weight}
	default:
		return errors.New("this manager does not know that change")
	}
	return nil
}

func (v *Value) edit(now time.Time, edit *wire.AccountEdit, set bool) error {
	switch leased := v.Lease.Until != 0; {
	case edit.Cancel && !leased:
		return fmt.Errorf("%s has no such lease", edit.Name)
	case edit.Cancel:
		v.Lease = Lease{}
	case edit.LeaseSeconds == 0:
		*v = Value{Set: set, Amount: edit.Amount}
	case leased:
		return fmt.Errorf("%s already has such a lease, until %s; cancel that first", edit.Name, time.Unix(v.Lease.Until, 0).Format(time.DateTime))
	default:
		v.Lease = Lease{set, edit.Amount, now.Unix() + edit.LeaseSeconds}
	}
	return nil
}
