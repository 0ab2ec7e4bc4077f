package files

import (
	"cmp"
	"context"
	"io"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// A Sender gives a client one job's files. It is a sink of entries whose Item is the whole name.
type Sender struct {
	stream  *stream.Stream
	mayGoOn bool
}

// NewSender begins a transfer.
func NewSender(s *stream.Stream) *Sender {
	const final = 1
	s.PutInt(final)
	s.PutAd("SandboxSize = 0\n") // only a transfer queue asks, and clients have none
	_ = s.End()                  // the error stays
	return &Sender{stream: s}
}

// Put sends an entry. A failure ends the stream, since the dialogue has no way to break off a file.
func (to *Sender) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	s := to.stream
	if entry.Mode.IsDir() {
		to.say(kindDirectory)
	} else {
		to.say(kindFile)
	}
	s.PutText(entry.Item)
	if _ = s.End(); !to.mayGoOn {
		if err := askLeave(s); err != nil {
			s.Fail(err)
		}
		giveLeave(s, Unlimited, nil)
		to.mayGoOn = true
	}
	to.say(int64(entry.Mode.Perm()))
	if entry.Mode.IsDir() {
		return s.Err()
	}
	to.say(entry.Size, pieceBytes)
	if entry.Size == 0 {
		to.say(emptyMark)
	}
	for left := entry.Size; left > 0 && s.Err() == nil; left -= pieceBytes {
		if err := transfer.Copy(ctx, s, content, min(left, pieceBytes)); err != nil {
			s.Fail(err)
		}
		_ = s.End()
	}
	return s.Err()
}

// say sends a message of numbers.
func (to *Sender) say(numbers ...int64) {
	to.stream.PutInt(numbers...)
	_ = to.stream.End() // the error stays
}

// End gives the sender's verdict, and returns the first failure of either side.
func (to *Sender) End(failure error) error {
	to.say(kindEnd)
	PutVerdict(to.stream, failure)
	return cmp.Or(failure, verdict(to.stream))
}
