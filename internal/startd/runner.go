package startd

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A runner is the account that a job runs under.
type runner struct {
	account.Account
	owner bool // it is the account of the job's owner, with the owner's rights to their files
}

// lendsUsers reports whether jobs run as others than the startd's own user.
func lendsUsers(env daemon.Env) bool { return env.Shared || process.IsService() }

// personal reports whether this machine serves one user.
func (s *startd) personal() bool {
	membership, err := s.env.Keeper.Current() // a machine that is in no pool but its own has none
	return !s.env.Shared && (err != nil || !membership.Member().SharedAccount && !membership.Member().Switches)
}

// runnerFor returns the account for a run, and a function for when its scratch directory is gone.
//
// Only a shared pool's startd can choose. It takes the owner's own account where this machine has it, and
// otherwise a user id that belongs to the claim. It never takes a system account.
// A Windows service cannot log an owner on, so there it is always the claim's, in the form of a restricted token.
func (s *startd) runnerFor(user string, claim uint64, local bool) (_ runner, over func(), _ error) {
	name, domain := account.Split(user)
	sameDomain := strings.EqualFold(domain, s.env.UIDDomain)
	if !lendsUsers(s.env) {
		return runner{s.env.Self, local || sameDomain && name == s.env.Self.Name}, func() {}, nil
	}
	if sameDomain && s.env.Shared {
		found, err := s.env.Accounts.ByName(name)
		if err == nil && !found.System(s.firstUserUID) {
			return runner{found, true}, func() {}, nil
		}
		if err != nil && !errors.As(err, new(account.Absent)) {
			return runner{}, nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The ids go round, so that one user's leftovers in /tmp are not the next user's own.
	for step := range s.slotUIDs {
		uid := s.firstSlotUID + int((claim+uint64(step))%uint64(s.slotUIDs))
		if s.slotUsers[uid] == nil {
			lent, err := newLoan(claim, uid)
			if err != nil {
				return runner{}, nil, err
			}
			s.slotUsers[uid] = lent
		}
		if lent := s.slotUsers[uid]; lent.claim == claim {
			lent.runs++
			return runner{Account: slotAccount(uid)}, func() { s.takeBack(uid) }, nil
		}
	}
	return runner{}, nil, errors.New("every user id of SLOT_UID_COUNT is in use")
}

// A loan is a user id that one claim's runs use.
type loan struct {
	claim uint64
	runs  int // that may have a file or a process left

	confinement *process.Confinement // or nil
}

func newLoan(claim uint64, uid int) (_ *loan, err error) {
	lent := &loan{claim: claim}
	if process.IsService() {
		lent.confinement, err = process.Confine(uid)
	}
	return lent, err
}

// newScratch returns the account for a run and a scratch directory of its own, and the removal of that.
func (s *startd) newScratch(user string, claim uint64, local bool) (_ runner, dir string, remove func(), _ error) {
	as, over, err := s.runnerFor(user, claim, local)
	if err != nil {
		return as, "", nil, err
	}
	if dir, err = s.scratch.Make(); err != nil {
		over()
		return as, "", nil, err
	}
	if err := s.handOver(dir, as); err != nil {
		s.scratch.Remove(dir, over)
		return as, "", nil, err
	}
	return as, dir, func() { s.scratch.Remove(dir, over) }, nil
}

// handOver makes a new scratch directory its runner's.
func (s *startd) handOver(dir string, as runner) error {
	switch {
	case s.env.Shared:
		return os.Lchown(dir, as.UID, as.GID)
	case process.IsService():
		confinement, err := process.Confine(as.UID)
		if err != nil {
			return err
		}
		defer confinement.Release()
		return confinement.Grant(dir)
	}
	return nil
}

// checkRunners refuses a machine that cannot keep its jobs from its daemons, or from each other if it has said that it can.
func (s *startd) checkRunners() error {
	membership, err := s.env.Keeper.Current()
	promised := err == nil && membership.Member().Switches
	switch {
	case s.env.Shared:
		return layout.CheckEnterable(s.env.Dirs.Execute)
	case process.IsService():
		confinement, err := process.Confine(s.firstSlotUID)
		if err != nil {
			return err
		}
		defer confinement.Release()
		if err := confinement.ShutOutOf(s.env.Dirs.Spool); err != nil && promised {
			return fmt.Errorf("this machine gets everyone's jobs because it can keep them apart, but %w; leave that directory to SYSTEM and the administrators", err)
		} else if err != nil {
			s.env.Logger.Warn("this machine's key is not safe from its jobs", "error", err)
		}
	case promised:
		return errors.New("this machine joined as root or as a service, and gets everyone's jobs because it can keep them apart; run it as root or as that service, or join again with a new token")
	}
	return nil
}

// keepRunner extends the loan of a claim's user id, unless that is over.
func (s *startd) keepRunner(as runner, claim uint64) (over func(), ok bool) {
	if !as.Transient {
		return func() {}, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lent := s.slotUsers[as.UID]
	if lent == nil || lent.claim != claim {
		return nil, false
	}
	lent.runs++
	return func() { s.takeBack(as.UID) }, true
}

func (s *startd) takeBack(uid int) {
	const lastSweep = 500 * time.Millisecond // for what a short job left running
	time.AfterFunc(lastSweep, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.slotUsers[uid].runs--; s.slotUsers[uid].runs == 0 {
			s.slotUsers[uid].confinement.Release()
			delete(s.slotUsers, uid)
		}
	})
}

func slotAccount(uid int) account.Account {
	return account.Account{Name: "slot" + strconv.Itoa(uid), UID: uid, GID: uid, Transient: true}
}

// usualFirstSlotUID gives each startd on a machine a range of its own, but for a chance of one in 500.
func usualFirstSlotUID(execute string) int64 {
	return 1_500_000_000 + int64(crc32.ChecksumIEEE([]byte(execute))%500)*1_000_000
}

// ownerOf returns the account that a scratch directory was given to.
func (s *startd) ownerOf(dir string) (account.Account, error) {
	info, err := os.Lstat(dir)
	if !lendsUsers(s.env) || errors.Is(err, fs.ErrNotExist) {
		return s.env.Self, nil
	}
	if err != nil {
		return account.Account{}, err
	}
	if process.IsService() {
		uid, granted, err := process.Grantee(dir)
		if !granted { // so no job has been in it
			return s.env.Self, err
		}
		return slotAccount(uid), err
	}
	uid := account.Owner(info)
	if uid >= s.firstSlotUID && uid < s.firstSlotUID+s.slotUIDs {
		return slotAccount(uid), nil
	}
	found, err := s.env.Accounts.ByUID(uid)
	if errors.As(err, new(account.Absent)) {
		return slotAccount(uid), nil
	}
	return found, err
}
