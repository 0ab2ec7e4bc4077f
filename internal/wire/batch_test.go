package wire

import (
	"errors"
	"slices"
	"strings"
	"testing"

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
