package logwriter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A world is a writer with logs in memory.
type world struct {
	*Writer
	t *testing.T
	// fault, if it returns a reply or an error, stands in for the write. It may also block.
	fault func(ctx context.Context, request *wire.AppendLog) (*wire.TaskReply, error)

	seen    sync.Mutex
	outbox  map[int64]string
	lastID  int64
	logs    map[string]string
	calls   []*wire.AppendLog
	writing map[string]bool
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, outbox: map[int64]string{}, logs: map[string]string{}, writing: map[string]bool{}}
		w.Writer = New(t.Context(), Edges{Append: w.append, Load: w.load, Delivered: w.delivered, Logger: slog.New(slog.DiscardHandler)})
		test(t, w)
	})
}

func (w *world) append(ctx context.Context, _ string, request *wire.AppendLog) (reply *wire.TaskReply, err error) {
	w.seen.Lock()
	if w.writing[request.Path] {
		w.t.Errorf("two calls at once for %s", request.Path)
	}
	w.writing[request.Path], w.calls = true, append(w.calls, request)
	w.seen.Unlock()
	if w.fault != nil {
		reply, err = w.fault(ctx, request)
	}
	w.seen.Lock()
	defer w.seen.Unlock()
	if w.writing[request.Path] = false; reply != nil || err != nil {
		return reply, err
	}
	w.logs[request.Path] += string(request.Events)
	return &wire.TaskReply{Mark: &wire.LogMark{Offset: int64(len(w.logs[request.Path]))}}, nil
}

func (w *world) load(id int64) ([]byte, error) {
	w.seen.Lock()
	defer w.seen.Unlock()
	return []byte(w.outbox[id]), nil
}

func (w *world) delivered(delivery Delivery) {
	w.seen.Lock()
	defer w.seen.Unlock()
	for _, id := range delivery.Entries {
		delete(w.outbox, id)
	}
}

func (w *world) commit(owner, path, events string) Entry {
	w.seen.Lock()
	defer w.seen.Unlock()
	w.lastID++
	w.outbox[w.lastID] = events
	return Entry{Log: Log{owner, path}, ID: w.lastID, Queued: time.Now(), Events: []byte(events), Size: len(events)}
}

func (w *world) post(owner, path, events string) { w.Add([]Entry{w.commit(owner, path, events)}) }

// after lets time pass, and then checks what a log holds and how many entries are still in the outbox.
func (w *world) after(delay time.Duration, path, want string, undelivered int) {
	w.t.Helper()
	time.Sleep(delay)
	synctest.Wait()
	w.seen.Lock()
	defer w.seen.Unlock()
	if w.logs[path] != want || len(w.outbox) != undelivered {
		w.t.Fatalf("%s holds %.50q and the outbox %d entries, want %.50q and %d", path, w.logs[path], len(w.outbox), want, undelivered)
	}
}

// hang makes the logs under /hung block until the function that it returns is called.
func (w *world) hang() (thaw func()) {
	gate := make(chan struct{})
	w.fault = func(ctx context.Context, request *wire.AppendLog) (*wire.TaskReply, error) {
		if strings.HasPrefix(request.Path, "/hung") {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		return nil, nil
	}
	return func() { close(gate) }
}

func refuseUntil(end time.Time) func(context.Context, *wire.AppendLog) (*wire.TaskReply, error) {
	return func(context.Context, *wire.AppendLog) (*wire.TaskReply, error) {
		if time.Now().Before(end) {
			return &wire.TaskReply{Failure: &wire.Failure{Reason: "no space left"}}, nil
		}
		return nil, nil
	}
}

func TestEventsThatGatherShareACall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.post("ann", "/log", "a")
		w.after(0, "/log", "a", 0)
		w.post("ann", "/log", "b")
		w.post("ann", "/log", "c")
		w.Settle(t.Context(), "ann", nil)
		w.after(0, "/log", "abc", 0)
		if w.after(shortestRest, "/log", "abc", 0); len(w.calls) != 2 || !w.Idle() {
			t.Errorf("%d calls; idle is %v", len(w.calls), w.Idle())
		}
	})
}

func TestABusyLogRestsLongerUnlessSomeoneWaits(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for range 1000 {
			w.post("ann", "/log", "a")
			time.Sleep(time.Millisecond)
		}
		began := time.Now()
		w.Settle(t.Context(), "ann", nil)
		if w.after(0, "/log", strings.Repeat("a", 1000), 0); len(w.calls) > 60 || time.Since(began) > 0 {
			t.Errorf("%d calls, and a wait of %v", len(w.calls), time.Since(began))
		}
	})
}

func TestALogStaysBusyAcrossALull(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for range 200 {
			w.post("ann", "/log", "a")
			time.Sleep(2 * shortestRest)
		}
		if w.after(longestRest, "/log", strings.Repeat("a", 200), 0); len(w.calls) > 70 {
			t.Errorf("%d calls for 200 events", len(w.calls))
		}
		time.Sleep(longestRest + 2*lull)
		w.post("ann", "/log", "b")
		synctest.Wait()
		w.post("ann", "/log", "c")
		w.after(shortestRest, "/log", strings.Repeat("a", 200)+"bc", 0)
	})
}

func TestAHungDirectoryDelaysOnlyItsOwnLogs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const hung = 1000
		thaw := w.hang()
		for i := range hung {
			w.post("ann", fmt.Sprint("/hung/", i), "h")
		}
		w.post("ann", "/well/ann", "a")
		w.post("bob", "/well/bob", "b")
		w.after(0, "/well/bob", "b", hung+1)
		began := time.Now()
		w.Settle(t.Context(), "ann", nil)
		w.after(0, "/well/ann", "a", hung)
		if took := time.Since(began); took > 2*stuckAfter+slowFor || len(w.Troubles()) != hung || len(w.calls) > 2*couriersPerUser+2 {
			t.Errorf("waited %v, with %d logs in trouble and %d calls", took, len(w.Troubles()), len(w.calls))
		}
		thaw()
		if w.after(time.Second, "/hung/999", "h", 0); len(w.Troubles()) != 0 || !w.Idle() {
			t.Errorf("still in trouble: %v", w.Troubles())
		}
	})
}

func TestAFailingLogIsRetriedEverLessOften(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.fault = refuseUntil(time.Now().Add(time.Hour))
		w.post("ann", "/log", "a")
		w.Settle(t.Context(), "ann", nil)
		if why := w.Troubles()[Log{"ann", "/log"}]; why != "no space left" {
			t.Errorf("the trouble is %q", why)
		}
		w.post("ann", "/log", "b")
		w.after(time.Hour+time.Minute, "/log", "ab", 0)
		if len(w.calls) > 200 || slices.ContainsFunc(w.calls, (*wire.AppendLog).GetUncertain) {
			t.Errorf("%d calls, or one that searches the log although nothing was written", len(w.calls))
		}
	})
}

func TestEventsAreDroppedAfterAWeek(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.fault = refuseUntil(time.Now().Add(giveUpAfter + time.Hour))
		w.post("ann", "/log", "old")
		w.after(giveUpAfter-time.Hour, "/log", "", 1)
		w.post("ann", "/log", "new")
		w.after(3*time.Hour, "/log", "new", 0)
	})
}

func TestAWriteThatMayHaveHappenedIsLookedFor(t *testing.T) {
	partial := &wire.TaskReply{Failure: &wire.Failure{Reason: "cut short"}, Mark: &wire.LogMark{Offset: 1}}
	for name, first := range map[string]struct {
		reply *wire.TaskReply
		err   error
	}{"lost": {nil, errors.New("the delegate died")}, "partial": {partial, nil}} {
		inWorld(t, func(t *testing.T, w *world) {
			w.fault = func(_ context.Context, request *wire.AppendLog) (*wire.TaskReply, error) {
				if string(request.Events) == "b" && !request.Uncertain {
					return first.reply, first.err
				}
				return nil, nil
			}
			w.post("ann", "/log", "a")
			w.after(0, "/log", "a", 0)
			w.post("ann", "/log", "b")
			if w.after(time.Second, "/log", "ab", 0); w.calls[2].Mark.GetOffset() != 1 {
				t.Errorf("%s: the search starts at %v", name, w.calls[2].Mark)
			}
		})
	}
}

func TestABacklogIsReadBackAndSentInBoundedCalls(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		thaw := w.hang()
		var want strings.Builder
		for i := range 20 {
			events := strings.Repeat(string(rune('a'+i)), 1<<20)
			want.WriteString(events)
			w.Recover([]Entry{w.commit("ann", "/hung/log", events)}, nil)
		}
		if w.after(time.Second, "/hung/log", "", 20); w.cached > maxCachedBytes {
			t.Errorf("%d bytes are kept in memory", w.cached)
		}
		thaw()
		w.after(time.Second, "/hung/log", want.String(), 0)
		for i, call := range w.calls {
			if len(call.Events) > maxCallBytes || !call.Uncertain {
				t.Errorf("call %d has %d bytes, and uncertain is %v", i, len(call.Events), call.Uncertain)
			}
		}
	})
}

func TestAToolWaitsForALogThatIsOnlySlow(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		time.AfterFunc(stuckAfter+slowFor/2, w.hang())
		w.post("ann", "/hung/log", "a")
		w.Settle(t.Context(), "ann", nil)
		w.after(0, "/hung/log", "a", 0)
	})
}

func TestManyLogsRestLongerAndOneThatIsWaitedForGoesFirst(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const logs, call = 200, time.Millisecond
		w.fault = func(context.Context, *wire.AppendLog) (*wire.TaskReply, error) {
			time.Sleep(call)
			return nil, nil
		}
		postToAll := func(events string) {
			for i := range logs {
				w.post("ann", "/"+strconv.Itoa(i), events)
			}
		}
		postToAll("a")
		w.post("ann", "/awaited", "a")
		began := time.Now()
		if w.Settle(t.Context(), "ann", map[string]bool{"/awaited": true}); time.Since(began) > 2*call {
			t.Errorf("the tool waited %v", time.Since(began))
		}
		w.after(logs/couriersPerUser*call, "/0", "a", 0)
		postToAll("b")
		w.after(2*longestRest, "/0", "a", logs)
		w.Settle(t.Context(), "ann", nil)
		w.after(0, "/0", "ab", 0)
	})
}
