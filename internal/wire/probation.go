package wire

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/tap"
)

// What a connection from another machine gets before a call of its has been admitted. Joining needs far less.
const (
	probationBytes = 256 << 10
	probationTime  = 30 * time.Second
)

// A probation is a connection that is closed unless it shows an identity soon, so that strangers cost little.
type probation struct {
	net.Conn
	timer    *time.Timer
	passed   atomic.Bool
	read     int
	verified atomic.Pointer[verification] // of its certificate, or nil
}

func putOnProbation(conn net.Conn) *probation {
	return &probation{Conn: conn, timer: time.AfterFunc(probationTime, func() { conn.Close() })}
}

func (p *probation) Read(buffer []byte) (int, error) {
	if p.passed.Load() {
		return p.Conn.Read(buffer)
	}
	if p.read > probationBytes {
		return 0, errors.New("the peer has sent too much without showing who it is")
	}
	n, err := p.Conn.Read(buffer)
	p.read += n
	return n, err
}

// screen refuses a call from another machine before any of its message is read. It runs in that connection's
// reader, and so delays no other.
func screen(admit Admit) tap.ServerInHandle {
	return func(ctx context.Context, call *tap.Info) (context.Context, error) {
		on := ProofOf(ctx).probation
		if on == nil || call.FullMethodName == Authority_Join_FullMethodName {
			return ctx, nil
		}
		_, over, err := admit(ctx, call.FullMethodName)
		if err != nil {
			return nil, err
		}
		over()
		on.passed.Store(true)
		on.timer.Stop()
		return ctx, nil
	}
}
