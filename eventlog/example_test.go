package eventlog_test

import (
	"bytes"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
)

func Example() {
	held := eventlog.Event{
		Cluster: 12, Proc: 3, Time: time.Date(2026, 3, 5, 10, 0, 0, 0, time.Local),
		Body: eventlog.Held{Reason: "out of disk", Code: 21},
	}
	log := held.Append(nil)
	fmt.Printf("%s", log)

	raw, err := eventlog.NewReader(bytes.NewReader(log)).Next()
	fmt.Println(raw.Event().Body.(eventlog.Held).Reason, err)
	// Output:
	// 012 (012.003.000) 2026-03-05 10:00:00 Job was held.
	// 	out of disk
	// 	Code 21 Subcode 0
	// ...
	// out of disk <nil>
}
