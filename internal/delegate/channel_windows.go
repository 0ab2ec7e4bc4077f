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

type inbox struct {
	channel *net.UnixConn
	files   []*os.File
}

func (in *inbox) Read(buffer []byte) (int, error) { return in.channel.Read(buffer) }
