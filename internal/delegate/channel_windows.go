package delegate

import (
	"errors"
	"fmt"
	"net"
	"os"
)

var errNoChannel = fmt.Errorf("talk to a delegate on Windows: %w", errors.ErrUnsupported)

// Pair fails.
func Pair() (near *net.UnixConn, far *os.File, _ error) { return nil, nil, errNoChannel }

func writeWithFiles(*net.UnixConn, []byte, []*os.File) error { return errNoChannel }

func ownChannel(bool) (channel, error) { return nil, errNoChannel }

type inbox struct {
	channel channel
	files   []*os.File
}

func (*inbox) Read([]byte) (int, error) { return 0, errNoChannel }
