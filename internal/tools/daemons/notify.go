package daemons

import (
	"net"
	"os"
)

// thenTellSystemd returns a function that calls ready, and then tells systemd that the daemons serve, if systemd waits for that.
func thenTellSystemd(ready func() error) func() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return ready
	}
	_ = os.Unsetenv("NOTIFY_SOCKET") // it is not for the daemons or their jobs
	return func() error {
		if err := ready(); err != nil {
			return err
		}
		// The variable may have come from some other service, whose socket is none of this pool's concern.
		if conn, err := net.Dial("unixgram", socket); err == nil {
			_, _ = conn.Write([]byte("READY=1"))
			conn.Close()
		}
		return nil
	}
}
