package startd

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A watch lends a run's slot to others if a step of the run stops moving, as on a hung file system.
type watch struct {
	run   *run
	timer *time.Timer
	// Under the startd's lock.
	lent, ended bool
}

func (r *run) watch(why string) *watch {
	w := &watch{run: r}
	w.timer = time.AfterFunc(r.link.tuned().stallAfter, func() {
		r.link.update(func() {
			if !w.ended {
				w.lent = true
				r.link.book.Stalled(r.Run, why)
			}
		})
	})
	return w
}

func (w *watch) moved() {
	if l := w.run.link; !w.timer.Reset(l.tuned().stallAfter) { // it had fired
		l.update(func() {
			if !w.ended {
				l.book.Moving(w.run.Run)
			}
		})
	}
}

// end reports whether the slot was lent.
func (w *watch) end() (lent bool) {
	w.timer.Stop()
	w.run.link.mu.Lock()
	defer w.run.link.mu.Unlock()
	w.ended = true
	return w.lent
}

// watched takes a step that a hung file system could stop. Unless the program has ended, the run then needs its slot again.
func (r *run) watched(ended bool, why string, step func(moved func()) (*wire.TaskReply, error)) (*wire.TaskReply, error) {
	watch := r.watch(why)
	reply, err := step(watch.moved)
	if watch.end() && !ended && err == nil && reply.Failure == nil {
		err = r.regainSlot()
	}
	return reply, err
}

// regainSlot returns when a run that lent its slot has room again. No claim takes another job meanwhile.
func (r *run) regainSlot() error {
	if r.node != nil { // it has kept it
		r.link.update(func() { r.link.book.Moving(r.Run) })
		return nil
	}
	l := r.link
	select {
	case l.resuming <- struct{}{}:
		defer func() { <-l.resuming }()
	case <-r.asked.Done():
		return r.asked.Err()
	}
	l.update(func() { l.book.Resumed(r.Run) })
	return l.await(r.asked, func() bool { return !l.machine.Overdrawn() })
}
