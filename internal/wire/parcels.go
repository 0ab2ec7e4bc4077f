package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"

	"google.golang.org/grpc/metadata"
)

// ParcelBytes is the most data in one parcel. With what is around it, that just fits one of gRPC's buffers.
const ParcelBytes = 252 << 10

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
	err := p.await()
	n := copy(buffer, p.unread)
	p.unread = p.unread[n:]
	return n, err
}

// WriteTo passes on each parcel as it is, with no buffer between.
func (p *Parcels) WriteTo(to io.Writer) (written int64, _ error) {
	for {
		if err := p.await(); errors.Is(err, io.EOF) {
			return written, nil
		} else if err != nil {
			return written, err
		}
		n, err := to.Write(p.unread)
		if p.unread, written = p.unread[n:], written+int64(n); err != nil {
			return written, err
		}
	}
}

// await returns once there is something unread, or with the reason why there never will be.
func (p *Parcels) await() error {
	for len(p.unread) == 0 {
		if p.Result != nil {
			return io.EOF
		}
		parcel, err := p.Stream.Recv()
		if p.Err = err; err != nil {
			return err
		}
		p.moved()
		p.unread, p.Result = parcel.Data, parcel.Result
	}
	return nil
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

var pumpBuffers = sync.Pool{New: func() any { return new([ParcelBytes]byte) }}

// Pump copies until the reader ends, in pieces that fill a parcel.
func Pump(to io.Writer, from io.Reader) error {
	if parcels, ok := from.(*Parcels); ok {
		_, err := parcels.WriteTo(to)
		return err
	}
	buffer := pumpBuffers.Get().(*[ParcelBytes]byte)
	defer pumpBuffers.Put(buffer)
	// The wrappers keep io.CopyBuffer from choosing a smaller buffer of its own.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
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
