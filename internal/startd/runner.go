package startd

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
)

// A runner is the account that a job runs under.
type runner struct {
	account.Account
	owner bool // it is the account of the job's owner, with the owner's rights to their files
}

// runnerFor returns the account for a run, and a function for when its scratch directory is gone.
//
// Only a shared pool's startd can choose. It takes the owner's own account where this machine has it, and
// otherwise a user id that belongs to the claim. It never takes a system account.
func (s *startd) runnerFor(user string, claim uint64, local bool) (_ runner, over func(), _ error) {
	name, domain := account.Split(user)
	sameDomain := strings.EqualFold(domain, s.env.UIDDomain)
	if !s.env.Shared {
		return runner{s.env.Self, local || sameDomain && name == s.env.Self.Name}, func() {}, nil
	}
	if sameDomain {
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
			s.slotUsers[uid] = &loan{claim: claim}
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
	if !s.env.Shared || errors.Is(err, fs.ErrNotExist) {
		return s.env.Self, nil
	}
	if err != nil {
		return account.Account{}, err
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
