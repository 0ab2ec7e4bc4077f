package wire

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

var texts = rapid.SampledFrom([]string{"", "a", "b", strings.Repeat("c", BatchBytes/3), strings.Repeat("d", 2*BatchBytes)})

func TestBatchesKeepEveryMessageAndStaySmall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOf(rapid.Map(texts, func(text string) *AdGroup { return &AdGroup{Shared: text} })).Draw(t, "messages")
		var got []*AdGroup
		for batch := range Batches(messages) {
			size := 0
			for _, message := range batch[:len(batch)-1] {
				size += proto.Size(message)
			}
			if got = append(got, batch...); size >= BatchBytes {
				t.Fatalf("a batch went on after %d bytes", size)
			}
		}
		if !slices.Equal(got, messages) {
			t.Fatalf("%d messages of %d, or out of order", len(got), len(messages))
		}
	})
}

func TestAdsArriveWithWhatTheyShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sent, got [][2]string
		var shared string
		sender := AdSender{Send: func(batch *AdBatch) error {
			for _, group := range batch.Groups {
				if !group.Continued && group.Shared == shared {
					t.Fatal("neighbours sent what they share twice")
				} else if !group.Continued {
					shared = group.Shared
				}
				for _, own := range group.Own {
					got = append(got, [2]string{shared, own})
				}
			}
			return nil
		}}
		var err error
		for range rapid.IntRange(0, 12).Draw(t, "ads") {
			ad := [2]string{texts.Draw(t, "shared"), texts.Draw(t, "own")}
			sent, err = append(sent, ad), errors.Join(err, sender.Add(ad[0], ad[1]))
		}
		if err = errors.Join(err, sender.Flush()); err != nil || !slices.Equal(got, sent) {
			t.Fatalf("%d ads of %d arrived, or changed: %v", len(got), len(sent), err)
		}
	})
}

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
