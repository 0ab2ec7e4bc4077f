package process

import (
	"fmt"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyDaemonsAndTheirDelegatesHaveMoreTimerSlack(t *testing.T) {
	const own = 123_000
	runtime.LockOSThread() // and the thread ends with the test
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, own, 0, 0, 0); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct {
		daemon, session bool
		want            int64
	}{{true, true, int64(daemonSlack)}, {false, true, int64(usualSlack)}, {false, false, own}} {
		program, output := shell(t, "exec cat /proc/self/timerslack_ns 2>&1")
		program.Daemon, program.Session = c.daemon, c.session
		if _, err := reaper().Start(program); err != nil {
			t.Fatal(err)
		}
		var got int64
		if _, err := fmt.Fscanln(output, &got); err != nil || got != c.want {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}
