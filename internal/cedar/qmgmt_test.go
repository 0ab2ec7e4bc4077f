package cedar

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
)

func TestItemsWithoutASubmitAreNotKept(t *testing.T) {
	var sent recording
	client := stream.New(&sent)
	client.PutInt(callSendItems, 1, 0)
	_, _ = client.Write(make([]byte, 16<<20))
	_, _ = client.End(), client.Flush()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := (&call{Stream: stream.New(&recording{said: &sent.heard})}).manageQueue(t.Context())
	if runtime.ReadMemStats(&after); !errors.Is(err, io.EOF) || after.TotalAlloc-before.TotalAlloc > 4<<20 {
		t.Errorf("they took %d bytes, and ended with %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}

// FuzzQueueRequests checks that no call sets more than the one attribute that it names.
func FuzzQueueRequests(f *testing.F) {
	for _, value := range []string{`"c:\d"`, "1\nOwner = \"root\"", "\"a\nb\"", "[a=1;\rb='c d']"} {
		var sent recording
		client := stream.New(&sent)
		client.PutInt(callSetFlagged, 1, -1)
		client.PutText(value)
		client.PutText("Name")
		_, _ = client.Write([]byte{flagNoReply})
		_ = client.End()
		client.PutInt(callSetFactory, 1, 5)
		client.PutText()
		client.PutText("Queue 5")
		_, _ = client.End(), client.Flush()
		f.Add(sent.heard.Bytes())
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		for server := stream.New(&recording{said: bytes.NewReader(sent)}); server.More(); _ = server.Done() {
			var ad draft
			if name, text, err := attributeOf(readQueueRequest(server)); err == nil && ad.set(name, text) == nil && strings.Count(string(ad.packed()), "\n") != 1 {
				t.Fatalf("one call has set %q", ad.packed())
			}
		}
	})
}
