package logwriter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Every function here but send is called with the writer's lock held, or takes it first.

func (w *Writer) schedule(u *user, l *log) {
	u.ready = append(u.ready, l)
	w.hire(u)
}

func (w *Writer) hire(u *user) {
	if len(u.ready) > 0 && u.couriers < couriersPerUser && u.stuck < maxStuckPerUser {
		u.couriers++
		go w.courier(u)
	}
}

func (w *Writer) courier(u *user) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(u.ready) > 0 && u.couriers <= couriersPerUser && w.ctx.Err() == nil {
		l := u.ready[0]
		u.ready = u.ready[1:]
		if dir := filepath.Dir(l.Path); u.stuckIn[dir] >= maxStuckPerDir {
			u.parked[dir] = append(u.parked[dir], l)
			w.trouble(l, fmt.Sprintf("the directory %s does not respond", dir))
		} else {
			w.deliver(u, l)
		}
	}
	u.couriers--
}

// deliver makes one call for a log, without the lock.
func (w *Writer) deliver(u *user, l *log) {
	batch := slices.Clone(l.next(w.callBytes(l.Owner)))
	request := &wire.AppendLog{Path: l.Path, Uncertain: l.uncertain, Mark: l.mark}
	returned := w.watch(u, l)
	w.mu.Unlock()
	mark, err := w.send(l.Owner, batch, request)
	w.mu.Lock()
	returned()

	if mark != nil {
		l.mark = mark
	}
	delay, age := min(max(time.Since(l.busySince)/4, shortestRest), longestRest), time.Since(batch[0].Queued)
	switch {
	case err == nil:
		delete(w.troubles, l.Log)
		// After a crash, more than one batch may be in the log already: so may the next, if this one was to its end.
		l.uncertain = l.uncertain && !mark.GetFresh() && len(batch) < len(l.entries)
		w.drop(l, len(batch))
		if len(l.entries) == 0 || l.entries[0].Events != nil { // a backlog in the outbox goes on at once
			delay = max(delay, min(time.Duration(len(u.logs)-fewLogs)*restPerLog, crowdedRest))
		}
	case age > giveUpAfter:
		w.edges.Logger.Error("events dropped after a week of tries", "owner", l.Owner, "log", l.Path, "error", err)
		w.drop(l, 1)
	default:
		l.uncertain = l.uncertain || mark != nil || !errors.As(err, new(refusal))
		w.trouble(l, err.Error())
		delay = min(max(age/8, 50*time.Millisecond), time.Minute)
	}
	w.announce()
	rest := time.AfterFunc(delay, func() { w.resume(u, l) })
	if err == nil {
		l.rest = rest
	}
}

func (w *Writer) callBytes(owner string) int {
	if w.edges.CallBytes == nil {
		return maxCallBytes
	}
	return min(cmp.Or(w.edges.CallBytes(owner), maxCallBytes), maxCallBytes)
}

// next returns the entries for one call.
func (l *log) next(limit int) []Entry {
	size := 0
	for i, entry := range l.entries {
		if size += entry.Size; size > limit && i > 0 {
			return l.entries[:i]
		}
	}
	return l.entries
}

// A refusal is a failure that the delegate reported, so that it is known how far it got.
type refusal string

func (r refusal) Error() string { return string(r) }

func (w *Writer) send(owner string, batch []Entry, request *wire.AppendLog) (*wire.LogMark, error) {
	pieces := make([][]byte, len(batch))
	for i, entry := range batch {
		if pieces[i] = entry.Events; pieces[i] == nil {
			var err error
			if pieces[i], err = w.edges.Load(entry.ID); err != nil {
				return nil, err
			}
		}
	}
	request.Events = bytes.Join(pieces, nil)
	reply, err := w.edges.Append(w.ctx, owner, request)
	if err == nil && reply.Failure != nil {
		err = refusal(reply.Failure.Reason)
	}
	return reply.GetMark(), err
}

func (w *Writer) drop(l *log, count int) {
	delivery := Delivery{Log: l.Log, Mark: l.mark}
	for _, entry := range l.entries[:count] {
		delivery.Entries = append(delivery.Entries, entry.ID)
		w.cached -= len(entry.Events)
	}
	clear(l.entries[:count])
	l.entries, l.delivered = l.entries[count:], l.delivered+count
	w.edges.Delivered(delivery)
}

func (w *Writer) resume(u *user, l *log) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(l.entries) > 0 {
		w.schedule(u, l)
		return
	}
	delete(u.logs, l.Path)
	delete(w.troubles, l.Log)
	u.lulled[l.Path] = l
	time.AfterFunc(lull, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if u.lulled[l.Path] == l {
			delete(u.lulled, l.Path)
		}
	})
}

func (w *Writer) trouble(l *log, why string) {
	if w.troubles[l.Log] != why && w.ctx.Err() == nil {
		w.edges.Logger.Warn("events are waiting", "owner", l.Owner, "log", l.Path, "why", why)
	}
	w.troubles[l.Log] = why
	w.announce()
}

// watch replaces the courier if its call gets stuck. The function that it returns says that the call is over.
func (w *Writer) watch(u *user, l *log) (returned func()) {
	dir, stuck, over := filepath.Dir(l.Path), false, false
	timer := time.AfterFunc(stuckAfter, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if stuck = !over; stuck {
			u.couriers, u.stuck, u.stuckIn[dir] = u.couriers-1, u.stuck+1, u.stuckIn[dir]+1
			l.slow = w.troubles[l.Log] == ""
			w.trouble(l, fmt.Sprintf("a write to %s has not returned", l.Path))
			time.AfterFunc(slowFor, func() {
				w.mu.Lock()
				defer w.mu.Unlock()
				l.slow = l.slow && over
				w.announce()
			})
			w.hire(u)
		}
	})
	return func() {
		timer.Stop()
		over, l.slow = true, false
		if !stuck {
			return
		}
		u.couriers, u.stuck, u.stuckIn[dir] = u.couriers+1, u.stuck-1, u.stuckIn[dir]-1
		if u.stuckIn[dir] == 0 {
			delete(u.stuckIn, dir)
		}
		u.ready = append(u.ready, u.parked[dir]...)
		delete(u.parked, dir)
	}
}
