// Package account finds the users of this machine.
package account

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// An Account is a user of this machine.
type Account struct {
	Name, Home string
	UID, GID   int
	Groups     []int
	// Transient is set for a user id that is lent to one slot, and has no entry anywhere.
	Transient bool
}

// Self returns the account that this process runs as. One that has no name, as in many containers, goes by its number.
func Self() Account {
	self := Account{Name: "uid" + strconv.Itoa(os.Getuid()), Home: os.Getenv("HOME"), UID: os.Getuid(), GID: os.Getgid()}
	if current, err := user.Current(); err == nil {
		self.Name, self.Home = withoutDomain(current.Username), current.HomeDir
	}
	return self
}

// nobody is the user id that stands for no user.
const nobody = 65534

// System reports whether the account is root's or a service's, given the lowest id of a person's.
func (a Account) System(firstUID int) bool { return a.UID == 0 || a.UID < firstUID || a.UID == nobody }

// A Directory looks accounts up as the rest of the system does, in LDAP too, and remembers them briefly.
// It is safe for concurrent use.
type Directory struct {
	reaper *process.Reaper
	asking singleflight.Group
	mu     sync.Mutex
	known  map[string]entry
}

type entry struct {
	Account
	err   error
	asked time.Time
}

const (
	rememberFor       = 30 * time.Second
	rememberAbsentFor = time.Second
	maxRemembered     = 10_000
)

// NewDirectory returns a directory that runs its helper programs through the reaper.
func NewDirectory(reaper *process.Reaper) *Directory {
	return &Directory{reaper: reaper, known: map[string]entry{}}
}

// ByUID returns the account with a user id.
func (d *Directory) ByUID(uid int) (Account, error) { return d.lookup(strconv.Itoa(uid)) }

// ByName returns the account with a name.
func (d *Directory) ByName(name string) (Account, error) {
	// The helper programs would take a number for a user id, and a dash for a flag.
	if strings.Trim(name, "0123456789") == "" || name[0] == '-' {
		return Account{}, Absent{name}
	}
	return d.lookup(name)
}

// An Absent error says that there is certainly no such account.
type Absent struct{ key string }

func (a Absent) Error() string { return fmt.Sprintf("this machine has no account %q", a.key) }

func (d *Directory) lookup(key string) (Account, error) {
	d.mu.Lock()
	known, ok := d.known[key]
	d.mu.Unlock()
	if age := time.Since(known.asked); ok && (age < rememberAbsentFor || known.err == nil && age < rememberFor) {
		return known.Account, known.err
	}
	found, err, _ := d.asking.Do(key, func() (any, error) {
		found, err := d.ask(key)
		d.mu.Lock()
		defer d.mu.Unlock()
		if len(d.known) >= maxRemembered {
			clear(d.known)
		}
		d.known[key] = entry{found, err, time.Now()}
		return found, err
	})
	return found.(Account), err
}

// ask goes through getent and id, since a static binary can read only /etc/passwd by itself.
func (d *Directory) ask(key string) (Account, error) {
	const notFound = 2 // getent's status
	line, exit, err := d.reaper.Output("getent", "passwd", key)
	fields := strings.Split(string(bytes.TrimSpace(line)), ":")
	switch {
	case errors.Is(err, exec.ErrNotFound): // as in a minimal container, which has no LDAP either
		return fromFiles(key)
	case err != nil:
		return Account{}, fmt.Errorf("look up the account %q: %w", key, err)
	case exit.Code == notFound && !exit.BySignal:
		return Account{}, Absent{key}
	case exit.Code != 0 || len(fields) < 6:
		return Account{}, fmt.Errorf("look up the account %q: getent gave no answer", key)
	}
	groups, _, err := d.reaper.Output("id", "-G", fields[0])
	if err != nil {
		return Account{}, fmt.Errorf("look up the groups of %q: %w", key, err)
	}
	return assemble(&user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, strings.Fields(string(groups)))
}

func fromFiles(key string) (Account, error) {
	find := user.Lookup
	if strings.Trim(key, "0123456789") == "" {
		find = user.LookupId
	}
	found, err := find(key)
	if err != nil {
		return Account{}, Absent{key}
	}
	groups, _ := found.GroupIds() // without /etc/group there are none
	return assemble(found, groups)
}

func assemble(found *user.User, groups []string) (Account, error) {
	var ids []int
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return Account{}, fmt.Errorf("the ids of the account %q: %w", found.Username, err)
		}
		ids = append(ids, id)
	}
	return Account{Name: found.Username, Home: found.HomeDir, UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

// Split returns the parts of name@domain. The name may have an @ of its own, as some directories give it.
func Split(user string) (name, domain string) {
	if at := strings.LastIndexByte(user, '@'); at >= 0 {
		return user[:at], user[at+1:]
	}
	return user, ""
}
