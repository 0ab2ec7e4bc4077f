package eventlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
)

func Example() {
	held := eventlog.Event{
		Cluster: 12, Proc: 3, Time: time.Date(2026, 3, 5, 10, 0, 0, 0, time.Local),
		Body: eventlog.Held{Reason: "out of disk", Code: 21},
	}
	text := held.Append(nil)
	fmt.Printf("%s", text)

	raw, err := eventlog.NewReader(bytes.NewReader(text)).Next()
	fmt.Println(raw.Event().Body.(eventlog.Held).Reason, err)
	// Output:
	// 012 (012.003.000) 2026-03-05 10:00:00 Job was held.
	// 	out of disk
	// 	Code 21 Subcode 0
	// ...
	// out of disk <nil>
}

// catchUp prints what is new in a log since a saved position, and returns the position to save.
func catchUp(path string, saved []byte) ([]byte, error) {
	var position eventlog.Position
	if saved != nil {
		if err := position.UnmarshalText(saved); err != nil {
			return nil, err
		}
	}
	follower, err := eventlog.Follow(path, position)
	if err != nil {
		return nil, err
	}
	defer follower.Close()
	for {
		switch raw, err := follower.Next(); {
		case err == nil:
			fmt.Printf("event %03d of job %d.%d\n", raw.Type, raw.Cluster, raw.Proc)
		case errors.Is(err, io.EOF):
			return follower.Position().MarshalText()
		case errors.As(err, new(*eventlog.GapError)), errors.As(err, new(*eventlog.SyntaxError)):
			fmt.Println(err)
		default:
			return nil, err
		}
	}
}

func ExampleFollow() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "EventLog")

	check(os.WriteFile(path, eventlog.Event{Cluster: 1, Body: eventlog.Submit{}}.Append(nil), 0o600))
	saved, err := catchUp(path, nil)
	check(err)

	check(os.Rename(path, path+".old"))
	check(os.WriteFile(path, eventlog.Event{Cluster: 1, Body: eventlog.Aborted{}}.Append(nil), 0o600))
	_, err = catchUp(path, saved)
	check(err)
	// Output:
	// event 000 of job 1.0
	// event 009 of job 1.0
}
