package wire

import (
	"crypto/tls"
	"net"
	"runtime"
	"sync/atomic"
	"time"
)

// handshakeTurns keeps half the processor from TLS handshakes. When thousands of machines connect at once, all else
// would wait in Go's run queue behind their arithmetic.
var handshakeTurns = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))

// lastGaveWay is when a handshake last did, as a time since the start.
var (
	lastGaveWay atomic.Int64
	started     = time.Now()
)

// giveWay lets all that can run do so, every few handshakes. Each brings work, which would otherwise pile up.
// It is not done each time, or a daemon that is always behind would admit hardly anyone.
func giveWay() {
	const stint = 2 * time.Millisecond
	if time.Since(started)-time.Duration(lastGaveWay.Load()) > stint {
		runtime.Gosched()
		lastGaveWay.Store(int64(time.Since(started)))
	}
}

// handshake is the server's side of one.
func handshake(conn net.Conn, config *tls.Config) (*tls.Conn, error) {
	paced := &turnTaker{Conn: conn}
	secure := tls.Server(paced, config)
	err := secure.Handshake()
	paced.yield()
	paced.done = true
	return secure, err
}

// A turnTaker takes a turn to work on what it has read, and never has one while it waits for its peer.
type turnTaker struct {
	net.Conn
	hasTurn, done bool
}

func (t *turnTaker) yield() {
	if t.hasTurn {
		t.hasTurn = false
		<-handshakeTurns
	}
}

func (t *turnTaker) Read(buffer []byte) (int, error) {
	t.yield()
	n, err := t.Conn.Read(buffer)
	if !t.done && err == nil {
		handshakeTurns <- struct{}{}
		t.hasTurn = true
		giveWay()
	}
	return n, err
}

func (t *turnTaker) Write(data []byte) (int, error) {
	t.yield()
	return t.Conn.Write(data)
}
