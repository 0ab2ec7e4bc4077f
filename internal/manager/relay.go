package manager

import (
	"context"
	"crypto/rand"
	"net/netip"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// answerPatience is how long a schedd has to take a call at the relay.
const answerPatience = 10 * time.Second

type parcelServer = grpc.BidiStreamingServer[wire.Parcel, wire.Parcel]

// An answer is a schedd's end of a relayed connection, which lasts until end is called.
type answer struct {
	parcelServer
	end context.CancelFunc
}

// Relay asks a schedd to call, and joins the two streams. What passes is TLS between the two ends.
func (m *manager) Relay(caller parcelServer) error {
	ctx, end := context.WithCancel(caller.Context())
	defer end()
	name, call, answered := wire.Metadata(ctx, "schedd-bin"), rand.Text(), make(chan *answer)
	m.mu.Lock()
	s := m.schedds[name]
	if s != nil {
		m.calls[call] = answered
		s.guidance.Put(&wire.Guidance{Call: call, Caller: netip.AddrPortFrom(wire.ProofOf(ctx).Address, 0).String()})
	}
	m.mu.Unlock()
	if s == nil {
		return status.Errorf(codes.Unavailable, "the schedd %q is not connected to the manager", name)
	}
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.calls, call)
	}()
	select {
	case schedd := <-answered:
		defer schedd.end()
		defer context.AfterFunc(schedd.Context(), end)()
		go func() { defer end(); pass(caller, schedd) }()
		go func() { defer end(); pass(schedd, caller) }()
	case <-time.After(answerPatience):
		return status.Errorf(codes.Unavailable, "the schedd %q does not answer", name)
	case <-ctx.Done():
	}
	<-ctx.Done()
	return nil
}

// Answer is the schedd's end of a call. Only it has been told the call's number.
func (m *manager) Answer(stream parcelServer) error {
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	m.mu.Lock()
	answered := m.calls[wire.Metadata(ctx, "call")]
	m.mu.Unlock()
	select {
	case answered <- &answer{stream, end}:
		<-ctx.Done()
		return nil
	case <-time.After(time.Second):
		return status.Error(codes.NotFound, "the caller has gone")
	}
}

func pass(from, to wire.ParcelStream) {
	for {
		parcel, err := from.Recv()
		if err != nil || to.Send(parcel) != nil {
			return
		}
	}
}
