package cgroup

import (
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// spareFor is how long an unused group is kept for another job. Making and removing one costs as much as a short job.
	spareFor = 2 * time.Second
	// dyingTime is how long starting and stopping wait for killed processes to leave their cgroups.
	dyingTime = 2 * time.Second
	// hashDigits end the name of a pool's cgroup.
	hashDigits = 16
)

// A hierarchy is one version of the kernel's interface, below the pool's own cgroup.
type hierarchy interface {
	version() int
	// bases returns the pool's cgroups, that of the memory controller first. A group's dirs are in the same order.
	bases() []string
	// setUp prepares the bases, which have been made.
	setUp() error
	// tearDown undoes setUp, even one that failed or that an earlier startd made.
	tearDown() error
	// build makes a group's dirs and entrance. If it fails, the group has those that were made.
	build(g *Group, name string) error
	forget(g *Group)
	admit(g *Group, launcher int) error
	usage(g *Group) Usage
}

// A Set is the cgroups of one startd. It is safe for concurrent use.
type Set struct {
	hierarchy
	record string
	logger *slog.Logger
	locks  []*os.File // on the bases

	mu     sync.Mutex
	last   int64
	spares map[Shape][]*Group // the last is used first, so that the others get to expire
	closed bool
}

// Open kills and removes what the pool's last startd left, and makes a cgroup whose name starts with prefix.
// The record is a file, in a directory of this pool's alone, by which the next startd will do the same.
// The error says why cgroups are not to be used; an empty prefix is one such reason.
func Open(prefix, record string, logger *slog.Logger) (*Set, error) {
	suffix, err := suffixFor(filepath.Dir(record))
	if err != nil {
		return nil, err
	}
	if err := clearRecorded(record, suffix); err != nil {
		logger.Warn("cannot remove an earlier startd's cgroups", "error", err)
	}
	if prefix == "" {
		return nil, errors.New("BASE_CGROUP is empty")
	}
	h, err := choose(strings.ReplaceAll(strings.Trim(prefix, "/"), "/", "_"), suffix)
	if err != nil {
		return nil, err
	}
	s := &Set{hierarchy: h, record: record, logger: logger, spares: map[Shape][]*Group{}}
	s.last = time.Now().UnixMilli() // an earlier startd's group may have resisted removal
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Set) open() error {
	if err := os.WriteFile(s.record, []byte(strings.Join(s.bases(), "\n")), 0o600); err != nil {
		return err
	}
	for _, base := range s.bases() {
		held, err := occupy(base)
		if s.locks = append(s.locks, held); err != nil {
			return err
		}
		removeAbandoned(base)
	}
	return s.setUp()
}

// suffixFor tells pools apart by their directories, even those that have one path in different containers.
func suffixFor(dir string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return "", fmt.Errorf("stat %s: %w", dir, err)
	}
	hash := fnv.New64a()
	fmt.Fprintln(hash, dir, stat.Dev, stat.Ino)
	return fmt.Sprintf("-%0*x", hashDigits, hash.Sum64()), nil
}

func ownCgroups() map[string]string {
	return locate(read("/proc/self", "cgroup"), read("/proc/self", "mountinfo"))
}

func choose(prefix, suffix string) (hierarchy, error) {
	own := ownCgroups()
	switch {
	case own["memory"] != "":
		return newV1(own, prefix+suffix)
	case own[unified] != "":
		return newV2(own[unified], prefix, suffix)
	}
	return nil, errors.New("no cgroup file system with a memory controller is mounted")
}

// clearRecorded demolishes the last startd's cgroups, which need not be below this one's.
func clearRecorded(record, suffix string) error {
	text, _ := os.ReadFile(record) // there was no startd, or it stopped in good order
	var left []string
	for base := range strings.SplitSeq(string(text), "\n") {
		if !strings.HasSuffix(base, suffix) { // the record is a copy of another pool's
			continue
		}
		if ownCgroups()[unified] == filepath.Join(base, daemonsLeaf) {
			left = append(left, userDirs(base)...)
		} else {
			left = append(left, base)
		}
	}
	return insist(func() error { return demolish(left) })
}

func insist(try func() error) error {
	deadline := time.Now().Add(dyingTime)
	for pause := time.Millisecond; ; pause *= 2 {
		if err := try(); !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Mechanism returns what the groups are.
func (s *Set) Mechanism() string { return fmt.Sprint("cgroup v", s.version()) }

// Dir returns the cgroup that holds the jobs' memory.
func (s *Set) Dir() string { return s.bases()[0] }

// Take returns an empty group, for one job.
func (s *Set) Take(shape Shape) (*Group, error) {
	s.mu.Lock()
	if spares := s.spares[shape]; len(spares) > 0 {
		g := spares[len(spares)-1]
		s.unlist(g)
		s.mu.Unlock()
		return g, nil
	}
	s.last++
	name := fmt.Sprint("job-", s.last)
	s.mu.Unlock()

	g := &Group{set: s, shape: shape}
	if err := s.build(g, name); err != nil {
		s.discard(g)
		return nil, fmt.Errorf("make a cgroup: %w", err)
	}
	return g, nil
}

// unlist reports whether a group was a spare, which it no longer is. It is called with the lock held.
func (s *Set) unlist(g *Group) bool {
	spares := s.spares[g.shape]
	at := slices.Index(spares, g)
	if at < 0 {
		return false
	}
	g.expiry.Stop()
	if s.spares[g.shape] = slices.Delete(spares, at, at+1); len(spares) == 1 {
		delete(s.spares, g.shape)
	}
	return true
}

func (s *Set) keep(g *Group) {
	g.counters.keepOpen()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spares[g.shape] = append(s.spares[g.shape], g)
	g.expiry = time.AfterFunc(spareFor, func() {
		s.mu.Lock()
		unused := s.unlist(g)
		s.mu.Unlock()
		if unused {
			s.discard(g)
		}
	})
}

// discard removes a group in the background, trying for as long as a process is stuck in it.
func (s *Set) discard(g *Group) {
	s.forget(g)
	g.counters.close()
	var try func(pause time.Duration)
	try = func(pause time.Duration) {
		s.mu.Lock()
		closed := s.closed
		s.mu.Unlock()
		if !closed && demolish(g.dirs) != nil {
			time.AfterFunc(pause, func() { try(min(2*pause, time.Minute)) })
		}
	}
	go try(5 * time.Millisecond)
}

// Close kills what is left in the cgroups, and removes them.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	defer closeAll(s.locks)
	if err := insist(s.tearDown); err != nil {
		s.logger.Warn("cgroups are left for the next startd to remove", "error", err)
		return
	}
	_ = os.Remove(s.record) // one that stays names nothing
}
