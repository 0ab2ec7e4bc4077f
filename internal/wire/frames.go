package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"google.golang.org/protobuf/encoding/protodelim"
)

// FrameBytes is the most data that a sender puts in one frame.
const FrameBytes = 64 << 10

// Frames is one end of a call of the Attach service, or of a delegate's channel for one.
type Frames interface {
	Send(*Frame) error
	Recv() (*Frame, error)
}

// FramesOver carries frames over a channel to or from a delegate.
func FramesOver(channel io.ReadWriter) Frames {
	return channelFrames{channel, bufio.NewReader(channel)}
}

type channelFrames struct {
	out io.Writer
	in  *bufio.Reader
}

func (c channelFrames) Send(frame *Frame) error {
	var framed bytes.Buffer
	_, err := protodelim.MarshalTo(&framed, frame)
	if err == nil {
		_, err = c.out.Write(framed.Bytes())
	}
	return err
}

func (c channelFrames) Recv() (*Frame, error) {
	frame := &Frame{}
	return frame, protodelim.UnmarshalOptions{MaxSize: 4 * FrameBytes}.UnmarshalFrom(c.in, frame)
}

// Shared lets several goroutines send on the same end.
func Shared(frames Frames) Frames { return &sharedFrames{Frames: frames} }

type sharedFrames struct {
	Frames
	sending sync.Mutex
}

func (s *sharedFrames) Send(frame *Frame) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.Frames.Send(frame)
}

// Forward passes frames on until either end fails, or one has an outro, which it returns instead.
func Forward(to, from Frames) (*Outro, error) {
	for {
		frame, err := from.Recv()
		if err != nil || frame.Outro != nil {
			return frame.GetOutro(), err
		}
		if err := to.Send(frame); err != nil {
			return nil, err
		}
	}
}

// Join passes frames both ways between the side that asks and the side that answers, up to the answer's outro.
// If the asker fails, it calls hangUp, which must make the answerer fail too.
func Join(asker, answerer Frames, hangUp func()) (*Outro, error) {
	go func() {
		for {
			frame, err := asker.Recv()
			if err != nil {
				hangUp()
				return
			}
			if answerer.Send(frame) != nil {
				return // its outro may say why
			}
		}
	}()
	return Forward(asker, answerer)
}

// OutroOf returns the outro that reports an error, or success for nil.
func OutroOf(err error) *Outro {
	if err == nil {
		return &Outro{}
	}
	return &Outro{Error: err.Error()}
}

// Err is the inverse of [OutroOf].
func (o *Outro) Err() error {
	if o.GetError() == "" {
		return nil
	}
	return errors.New(o.Error)
}

// A FrameWriter sends what is written to it as the data of one channel.
type FrameWriter struct {
	Frames  Frames
	Channel int32
}

func (w FrameWriter) Write(data []byte) (written int, _ error) {
	for written < len(data) {
		piece := data[written:min(len(data), written+FrameBytes)]
		if err := w.Frames.Send(&Frame{Channel: w.Channel, Data: piece}); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

// A FrameReader reads the data of frames up to one that says eof. An end without that is an error.
type FrameReader struct {
	Frames Frames
	unread []byte
	ended  bool
}

func (r *FrameReader) Read(buffer []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		frame, err := r.Frames.Recv()
		if err != nil {
			return 0, errors.New("the sender broke off")
		}
		r.unread, r.ended = frame.Data, frame.Eof
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
