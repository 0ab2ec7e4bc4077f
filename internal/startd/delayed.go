package startd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// delayed is the updates that a job has made and its schedd has yet to commit.
type delayed struct {
	sending sync.Mutex // keeps updates in order
	mu      sync.Mutex
	waiting map[string]job.Packed // by the name in lower case; nil until there has been one
	due     bool                  // a timer will send them
}

func (d *delayed) lookup(name string) *classad.Expr {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting[strings.ToLower(name)].Lookup(classad.NameOf(name))
}

// drop forgets attributes: whatever their value, or only if that is still the given one.
func (d *delayed) drop(set job.Packed, whatever bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, text := range set.All() {
		if now, _ := d.waiting[strings.ToLower(name)].Text(name); whatever || now == text {
			delete(d.waiting, strings.ToLower(name))
		}
	}
}

// delay takes one update, and says at once what the schedd would refuse later.
func (r *run) delay(set job.Packed) error {
	site, d := r.link.tuned().chirping, &r.door.delayed
	if set.Check() != nil || strings.Count(string(set), "\n") != 1 {
		return errors.New("that is not one attribute")
	}
	guard := chirp.GuardOf(r.Job, func(yield func(string) bool) {
		r.Job.All()(func(name string, _ *classad.Expr) bool { return yield(name) })
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, text := range set.All() {
		key, size := strings.ToLower(name), len(set)
		for other, line := range d.waiting {
			if other != key {
				size += len(line)
			}
		}
		if err := errors.Join(site.PermitDelayed(name), guard.Permit(name, text)); err != nil {
			return err
		}
		if d.waiting[key] == "" && len(d.waiting) >= site.MaxDelayed || size > chirp.MaxOwnBytes/2 {
			return fmt.Errorf("too many updates are waiting: the limits are CHIRP_DELAYED_UPDATE_MAX_ATTRS, which is %d, and %d KiB", site.MaxDelayed, chirp.MaxOwnBytes>>11)
		}
		if d.waiting == nil {
			d.waiting = map[string]job.Packed{}
		}
		d.waiting[key] = set
	}
	if !d.due {
		d.due = true
		time.AfterFunc(r.link.tuned().polling, func() { r.sendUpdates(r.door.over) })
	}
	return nil
}

func (r *run) sendUpdates(ctx context.Context) {
	d := &r.door.delayed
	d.sending.Lock()
	defer d.sending.Unlock()
	d.mu.Lock()
	var set job.Packed
	for _, name := range slices.Sorted(maps.Keys(d.waiting)) {
		set += d.waiting[name]
	}
	d.due = false
	d.mu.Unlock()
	if set == "" {
		return
	}
	if err := r.setAttributes(ctx, &wire.ChirpRequest{Command: chirp.SetDelayed, Text: string(set)}); ctx.Err() != nil {
		return
	} else if err != nil {
		r.link.env.Logger.Warn("a job's delayed updates were refused", "job", job.FromKey(r.ID.Job), "why", err)
	}
	d.drop(set, false)
}

// lastUpdates has what is waiting committed before the run's end is, so that policy and history see it.
func (r *run) lastUpdates() {
	r.door.delayed.mu.Lock()
	used := r.door.delayed.waiting != nil
	r.door.delayed.mu.Unlock()
	if !used {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(r.asked, func() { time.AfterFunc(lastWords, cancel) })()
	r.sendUpdates(ctx)
}
