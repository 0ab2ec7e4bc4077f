package flow

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAMailboxGathersWhatArrivesDuringASend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		box, broken := NewMailbox[int](), errors.New("broken")
		var sends [][]int
		box.Put(1)
		err := box.Drain(t.Context(), func(messages []int) error {
			if sends = append(sends, messages); len(sends) == 2 {
				return broken
			}
			box.Put(2)
			box.Put(3, 4)
			return nil
		})
		if !errors.Is(err, broken) || !slices.EqualFunc(sends, [][]int{{1}, {2, 3, 4}}, slices.Equal) {
			t.Errorf("sent %v: %v", sends, err)
		}
	})
}

func TestRedialBacksOffOnlyWhileSessionsFailAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const healthy = 20 // the session that lasts
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var pauses []time.Duration
		ended := time.Now()
		Redial(ctx, func(context.Context) error {
			if pauses = append(pauses, time.Since(ended)); len(pauses) == healthy {
				time.Sleep(time.Minute)
			} else if len(pauses) > healthy {
				stop()
			}
			return errors.New("lost")
		}, func(error) { ended = time.Now() })
		if pauses[0] != 0 || !slices.IsSorted(pauses[:healthy]) || pauses[healthy-1] != time.Second || pauses[healthy] != 0 {
			t.Errorf("the pauses are %v", pauses)
		}
	})
}
