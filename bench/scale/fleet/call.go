package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// What HTTP/2 and gRPC fix.
const (
	streamID    = 1
	firstWindow = 65_535
	frameBytes  = 16 << 10
	prefixBytes = 5 // of a message: a flag and its length
)

// What a startd's gRPC is set to.
const (
	window   = 1 << 20
	quietFor = 10 * time.Second // before a ping
)

// A call is a gRPC stream on a connection of its own. On the wire it is what gRPC's client would make, but it has none
// of that one's goroutines, which took over a third of the fleet's time. One goroutine may send, and one receive.
type call struct {
	conn    net.Conn
	framer  *http2.Framer
	heard   atomic.Bool // since the last look
	inbound bytes.Buffer
	unpaid  uint32 // bytes received that the windows have not been opened by

	mu                   sync.Mutex // for writing frames
	widened              sync.Cond
	connRoom, streamRoom int
	ended                bool
}

// dial returns a call that lasts until the context ends.
func dial(ctx context.Context, membership *trust.Membership, target wire.Target, method string) (*call, error) {
	target.Pins, target.Own = []trust.Pin{membership.Pin()}, membership.TLS()
	conn, _, err := wire.Reach(ctx, target)
	if err != nil {
		return nil, err
	}
	c := &call{conn: conn, framer: http2.NewFramer(conn, conn), connRoom: firstWindow, streamRoom: firstWindow}
	c.widened.L, c.framer.ReadMetaHeaders = &c.mu, hpack.NewDecoder(4096, nil)
	c.framer.SetReuseFrames()
	context.AfterFunc(ctx, c.end)
	time.AfterFunc(quietFor, c.keepAlive)
	_, err = conn.Write(greeting(method))
	return c, err
}

// greeting returns all that opens a connection and its stream. It is written to memory, which cannot fail.
func greeting(method string) []byte {
	var headers bytes.Buffer
	encoder := hpack.NewEncoder(&headers)
	for _, field := range [][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":path", method}, {":authority", "kuntur"}, {"content-type", "application/grpc"}, {"te", "trailers"},
	} {
		_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
	}
	all := bytes.NewBufferString(http2.ClientPreface)
	frames := http2.NewFramer(all, nil)
	_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
	_ = frames.WriteWindowUpdate(0, window)
	_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: streamID, BlockFragment: headers.Bytes(), EndHeaders: true})
	return all.Bytes()
}

func (c *call) end() {
	c.conn.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	c.widened.Signal()
}

func (c *call) keepAlive() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended && (c.heard.Swap(false) || c.framer.WritePing(false, [8]byte{}) == nil) {
		time.AfterFunc(quietFor, c.keepAlive)
	}
}

func (c *call) send(message proto.Message) error {
	data, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, prefixBytes), message)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(data[1:], uint32(len(data)-prefixBytes))
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(data) > 0 && err == nil {
		switch size := min(len(data), frameBytes, c.connRoom, c.streamRoom); {
		case c.ended:
			return net.ErrClosed
		case size <= 0:
			c.widened.Wait()
		default:
			err = c.framer.WriteData(streamID, false, data[:size])
			data, c.connRoom, c.streamRoom = data[size:], c.connRoom-size, c.streamRoom-size
		}
	}
	return err
}

// awaitAnswer returns when the daemon has sent the stream's headers.
func (c *call) awaitAnswer() error {
	for {
		frame, err := c.next()
		if _, answered := frame.(*http2.MetaHeadersFrame); answered || err != nil {
			return err
		}
	}
}

func (c *call) receive(message proto.Message) error {
	for {
		if have := c.inbound.Bytes(); len(have) >= prefixBytes {
			if size := prefixBytes + int(binary.BigEndian.Uint32(have[1:])); len(have) >= size {
				return proto.Unmarshal(c.inbound.Next(size)[prefixBytes:], message)
			}
		}
		if _, err := c.next(); err != nil {
			return err
		}
	}
}

// next reads a frame, and does what it asks.
func (c *call) next() (http2.Frame, error) {
	frame, err := c.framer.ReadFrame()
	c.heard.Store(true)
	switch frame := frame.(type) {
	case nil:
	case *http2.DataFrame:
		c.inbound.Write(frame.Data())
		if c.unpaid += frame.Length; c.unpaid > window/4 {
			err = c.control(frame)
		}
	case *http2.MetaHeadersFrame:
		if frame.StreamEnded() {
			err = fmt.Errorf("the call was ended with %v", frame.RegularFields())
		}
	case *http2.RSTStreamFrame, *http2.GoAwayFrame:
		err = io.ErrUnexpectedEOF
	default:
		err = c.control(frame)
	}
	return frame, err
}

func (c *call) control(frame http2.Frame) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.widened.Signal()
	switch frame := frame.(type) {
	case *http2.DataFrame:
		err = cmp.Or(c.framer.WriteWindowUpdate(0, c.unpaid), c.framer.WriteWindowUpdate(streamID, c.unpaid))
		c.unpaid = 0
	case *http2.WindowUpdateFrame:
		if frame.StreamID == 0 {
			c.connRoom += int(frame.Increment)
		} else {
			c.streamRoom += int(frame.Increment)
		}
	case *http2.SettingsFrame: // the daemon sends its own once
		if size, ok := frame.Value(http2.SettingInitialWindowSize); ok {
			c.streamRoom += int(size) - firstWindow
		}
		if !frame.IsAck() {
			err = c.framer.WriteSettingsAck()
		}
	case *http2.PingFrame:
		if !frame.IsAck() {
			err = c.framer.WritePing(true, frame.Data)
		}
	}
	return err
}
