package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	"google.golang.org/grpc/metadata"
)

// ParcelBytes is the most data in one parcel.
const ParcelBytes = 256 << 10

// A ParcelStream is either end of a call that carries parcels.
type ParcelStream interface {
	Send(*Parcel) error
	Recv() (*Parcel, error)
}

// Parcels reads and writes a call's parcels as bytes. One goroutine may read while another writes.
type Parcels struct {
	Stream ParcelStream
	Moved  func() // if set, hears of every parcel, even an empty one
	// CloseSend, at the calling end, says that no more will be written.
	CloseSend func() error
	// Result is what the last parcel said, once a read has returned io.EOF.
	Result *TransferResult
	// Err is what a read failed with, if one has.
	Err    error
	unread []byte
}

func (p *Parcels) Read(buffer []byte) (int, error) {
	for len(p.unread) == 0 {
		if p.Result != nil {
			return 0, io.EOF
		}
		parcel, err := p.Stream.Recv()
		if p.Err = err; err != nil {
			return 0, err
		}
		p.moved()
		p.unread, p.Result = parcel.Data, parcel.Result
	}
	n := copy(buffer, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *Parcels) Write(data []byte) (written int, _ error) {
	for piece := range slices.Chunk(data, ParcelBytes) {
		if err := p.Stream.Send(&Parcel{Data: piece}); err != nil {
			return written, err
		}
		p.moved()
		written += len(piece)
	}
	return written, nil
}

func (p *Parcels) moved() {
	if p.Moved != nil {
		p.Moved()
	}
}

// Pump copies until the reader ends, in pieces that fill a parcel.
func Pump(to io.Writer, from io.Reader) error {
	// The wrappers keep io.CopyBuffer from choosing a smaller buffer of its own.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, ParcelBytes))
	return err
}

// Tunnel returns a connection whose bytes travel in a call's parcels. It calls end when either side closes.
func Tunnel(stream ParcelStream, from netip.AddrPort, end func()) net.Conn {
	near, far := net.Pipe()
	parcels := &Parcels{Stream: stream}
	for _, pump := range []func() error{func() error { return Pump(parcels, far) }, func() error { return Pump(far, parcels) }} {
		go func() {
			_ = pump() // whoever uses the connection sees it close
			far.Close()
			end()
		}()
	}
	return tunnel{near, net.TCPAddrFromAddrPort(from)}
}

type tunnel struct {
	net.Conn
	from net.Addr
}

func (t tunnel) RemoteAddr() net.Addr { return t.from }

// RelayTo returns the [Target.Relay] that goes to a schedd through the manager, which sees only TLS.
func RelayTo(manager func() (ManagerClient, error), schedd string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		client, err := manager()
		if err != nil {
			return nil, errors.Join(errors.New("it cannot be reached directly, and nor can the manager"), err)
		}
		// The tunnel outlives the wait for it.
		ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(context.WithoutCancel(ctx), "schedd-bin", schedd))
		stream, err := client.Relay(ctx)
		if err != nil {
			cancel()
			return nil, err
		}
		return Tunnel(stream, netip.AddrPort{}, cancel), nil
	}
}
