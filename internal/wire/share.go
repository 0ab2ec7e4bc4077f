package wire

import (
	"context"
	"io"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// A Translator serves a connection that speaks another protocol, and closes it. It reaches the daemon's services from inside.
type Translator func(ctx context.Context, conn net.Conn, inside Inside)

// Inside is the way to a server from its own process.
type Inside struct {
	ctx   context.Context
	conns chan net.Conn
}

// NewInside opens that way, until the context ends.
func NewInside(ctx context.Context, server *grpc.Server) Inside {
	ctx, end := context.WithCancel(ctx)
	in := Inside{ctx, make(chan net.Conn)}
	go server.Serve(insideListener{in, end}) //nolint:errcheck // it ends with the server
	return in
}

// Admit has the server take a connection as if it had come by a port. If the way has ended, it closes the connection instead.
func (in Inside) Admit(conn net.Conn) bool {
	select {
	case in.conns <- conn:
		return true
	case <-in.ctx.Done():
		conn.Close()
		return false
	}
}

// Adopt has the server take a connection, whose calls are judged as if they had come with a proof.
func (in Inside) Adopt(conn net.Conn, proof Proof) {
	in.Admit(vouched{conn, proof})
}

// Dial returns a client whose calls are judged as if they had come with a proof.
func (in Inside) Dial(proof Proof) (*grpc.ClientConn, error) {
	return newClient(func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		if !in.Admit(vouched{far, proof}) {
			return nil, net.ErrClosed
		}
		return near, nil
	})
}

type vouched struct {
	net.Conn
	proof Proof
}

type insideListener struct {
	Inside
	end func()
}

func (l insideListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l insideListener) Close() error { l.end(); return nil }
func (insideListener) Addr() net.Addr { return &net.UnixAddr{Net: "inside"} }

// Share returns a listener for a server from [NewServer], which gives a translator each connection that does not begin as TLS does.
func (in Inside) Share(listener net.Listener, translate Translator) net.Listener {
	return sharedListener{listener, func(conn net.Conn) { translate(in.ctx, conn, in) }}
}

type sharedListener struct {
	net.Listener
	divert func(net.Conn)
}

func (l sharedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &shared{Conn: conn, divert: l.divert}, nil
}

type shared struct {
	net.Conn
	divert func(net.Conn)
	first  []byte // read, and to be read again
}

// sort runs in the server's handshake, which has a goroutine and a deadline for each connection.
func (s *shared) sort() error {
	const tlsHandshake = 0x16
	first := make([]byte, 1)
	if _, err := io.ReadFull(s.Conn, first); err != nil {
		return err
	}
	if s.first = first; first[0] == tlsHandshake {
		return nil
	}
	go s.divert(s)
	return credentials.ErrConnDispatched
}

func (s *shared) Read(buffer []byte) (int, error) {
	if len(s.first) == 0 {
		return s.Conn.Read(buffer)
	}
	n := copy(buffer, s.first)
	s.first = s.first[n:]
	return n, nil
}
