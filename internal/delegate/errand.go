package delegate

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/transfer/tail"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Errand starts a user's part in a call of the Attach service, and returns the daemon's end of its frames.
// The caller must end the context, which ends the errand.
func (f *Files) Errand(ctx context.Context, user account.Account, errand *wire.Errand) (wire.Frames, error) {
	channel, _, err := f.Over(ctx, user, &wire.Task{Task: &wire.Task_Errand{Errand: errand}}, nil)
	if err != nil {
		return nil, err
	}
	return wire.FramesOver(channel), nil
}

// runErrand gives its result in the last frame, and so has nothing to reply.
func runErrand(ctx context.Context, errand *wire.Errand, channel io.ReadWriter) *wire.TaskReply {
	peer, err := wire.FramesOver(channel), errors.ErrUnsupported
	switch kind := errand.Errand.(type) {
	case *wire.Errand_Tail:
		err = tail.Send(ctx, kind.Tail, peer)
	case *wire.Errand_Mirror:
		err = tail.Mirror(ctx, kind.Mirror, peer)
	case *wire.Errand_Chirp:
		if errand.MakeDir {
			_ = os.MkdirAll(errand.Dir, 0o700) // the command says what is wrong
		}
		err = chirp.Perform(errand.Dir, errand.Spooled, kind.Chirp, peer)
	}
	_ = peer.Send(&wire.Frame{Outro: wire.OutroOf(err)}) // if it fails, nobody is left to tell
	return &wire.TaskReply{}
}
