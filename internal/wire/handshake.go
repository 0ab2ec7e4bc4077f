package wire

import (
	"crypto/tls"
	"net"
	"runtime"
)

// handshakeTurns keeps half the processor from TLS handshakes. When thousands of machines connect at once, all else
// would wait in Go's run queue behind their arithmetic.
var handshakeTurns = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))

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
	}
	return n, err
}

func (t *turnTaker) Write(data []byte) (int, error) {
	t.yield()
	return t.Conn.Write(data)
}
