// Package keeper looks after the owners' areas in the spool: it makes them, and has what belongs to no job
// removed. The daemon never looks inside one. Package spool says what is there.
//
// Each area has a goroutine, so a slow removal delays neither the queue nor another owner. It starts with a
// sweep of what an earlier schedd left, and nothing new goes into the area until that has been sorted out.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Edges is the keeper's contact with the world.
type Edges struct {
	Account func(owner string) (account.Account, error)
	// Do has the owner's delegate take a step. Its failure is an error too.
	Do     func(ctx context.Context, owner string, task *wire.SpoolTask) (*wire.TaskReply, error)
	Queued func(ctx context.Context, owner string) (Queued, error)
	Logger *slog.Logger
}

// A Keeper is safe for concurrent use.
type Keeper struct {
	ctx    context.Context
	dir    string
	shared bool
	// lastCluster is the highest that an earlier schedd committed. It may have given out higher ones, as this one will.
	lastCluster int
	edges       Edges

	mu    sync.Mutex
	areas map[string]*area
}

type area struct {
	owner, dir string
	swept      chan struct{}
	unwanted   *flow.Mailbox[string]
	turn       chan struct{} // holds a token during [Keeper.Alone]
	// Under the keeper's lock.
	made     bool
	listed   bool            // until it is, any cluster may have files
	clusters map[string]bool // that have
}

// New returns the keeper of the areas in a spool directory, and starts to sweep them.
func New(ctx context.Context, spoolDir string, shared bool, lastCluster int, edges Edges) (*Keeper, error) {
	k := &Keeper{ctx: ctx, dir: filepath.Join(spoolDir, areasDir), shared: shared, lastCluster: lastCluster, edges: edges, areas: map[string]*area{}}
	entries, err := os.ReadDir(k.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if owner, err := url.PathUnescape(entry.Name()); err == nil && entry.IsDir() {
			k.tend(owner, true)
		}
	}
	return k, nil
}

// Area returns the path of an owner's area, which may not exist yet.
func (k *Keeper) Area(owner string) string { return AreaIn(filepath.Dir(k.dir), owner) }

const areasDir = "jobs"

// AreaIn is [Keeper.Area] for the keeper of a spool directory.
func AreaIn(spoolDir, owner string) string {
	return filepath.Join(spoolDir, areasDir, url.PathEscape(owner))
}

// Within reports whether a path is in an owner's area.
func (k *Keeper) Within(owner, path string) bool {
	return strings.HasPrefix(path, k.Area(owner)+string(filepath.Separator))
}

func (k *Keeper) tend(owner string, old bool) *area {
	a := &area{owner: owner, dir: k.Area(owner), swept: make(chan struct{}), unwanted: flow.NewMailbox[string](), listed: !old, clusters: map[string]bool{}}
	a.turn, k.areas[owner] = make(chan struct{}, 1), a
	go func() {
		if old {
			k.sweep(a)
		}
		close(a.swept)
		_ = a.unwanted.Drain(k.ctx, func(names []string) error { k.remove(a, names); return nil }) // it ends with the schedd
	}()
	return a
}

// Open returns when an owner's area is ready to take files, and notes that these clusters may have some.
func (k *Keeper) Open(ctx context.Context, owner string, clusters ...int) error {
	user, err := k.edges.Account(owner)
	if err != nil {
		return err
	}
	k.mu.Lock()
	a := k.areas[owner]
	if a == nil {
		a = k.tend(owner, false)
	}
	made := a.made
	k.mu.Unlock()
	select {
	case <-a.swept:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !made {
		if err := k.create(a.dir, user); err != nil {
			return fmt.Errorf("cannot make a place in the spool: %w", err)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	a.made = true
	for _, cluster := range clusters {
		a.clusters[spool.ClusterDir(cluster)] = true
	}
	return nil
}

// Alone calls a function while no other call of Alone does for that owner, whose area must be open.
func (k *Keeper) Alone(ctx context.Context, owner string, do func() error) error {
	k.mu.Lock()
	a := k.areas[owner]
	k.mu.Unlock()
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Holds reports whether a cluster may have files in the spool.
func (k *Keeper) Holds(cluster *queue.Cluster) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	a := k.areas[cluster.Owner]
	return a != nil && (!a.listed || a.clusters[spool.ClusterDir(cluster.ID)])
}

// Discard has names below an owner's area removed. It never waits.
func (k *Keeper) Discard(owner string, names ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if a := k.areas[owner]; a != nil {
		a.unwanted.Put(names...)
	}
}

func (k *Keeper) remove(a *area, names []string) {
	const tries, mostNames = 4, 4096
	slices.Sort(names)
	for some := range slices.Chunk(slices.Compact(names), mostNames) {
		k.mu.Lock()
		for _, name := range some {
			delete(a.clusters, name)
		}
		k.mu.Unlock()
		// A last event, or a transfer that is being given up, may add a file just as its directory goes.
		for try := 1; ; try++ {
			_, err := k.edges.Do(k.ctx, a.owner, &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_REMOVE, Dir: a.dir, Names: some})
			if err != nil && try == tries {
				k.edges.Logger.Error("files stay in the spool until the schedd starts again", "owner", a.owner, "error", err)
			}
			if err == nil || try == tries || !flow.Pause(k.ctx, time.Duration(try)*500*time.Millisecond) {
				break
			}
		}
	}
}

func (k *Keeper) sweep(a *area) {
	reply, err := k.edges.Do(k.ctx, a.owner, &wire.SpoolTask{Step: wire.SpoolStep_SPOOL_LIST, Dir: a.dir})
	var queued Queued
	if err == nil {
		queued, err = k.edges.Queued(k.ctx, a.owner)
	}
	if err != nil {
		k.edges.Logger.Error("an owner's part of the spool is not swept", "owner", a.owner, "error", err)
		return
	}
	k.mu.Lock()
	a.listed = true
	for _, name := range reply.Names {
		if filepath.Dir(name) == "." {
			a.clusters[name] = true
		}
	}
	k.mu.Unlock()
	// Only what a new submit could take for its own must go before the area opens.
	var inTheWay, stale []string
	for _, name := range reply.Names {
		if held, _ := spool.HoldingOf(name); held.Cluster > k.lastCluster {
			inTheWay = append(inTheWay, spool.ClusterDir(held.Cluster))
		} else if !queued.wants(name) {
			stale = append(stale, name)
		}
	}
	k.remove(a, inTheWay)
	a.unwanted.Put(append(stale, "incoming")...) // even with nothing else to remove, programs may have lost their last job
}
