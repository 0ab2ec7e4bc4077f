// Package mpi is what the nodes of a parallel job run to work together: an rsh that reaches the job's other nodes,
// and a launcher that has Open MPI or MPICH use it.
package mpi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/tools/chirp"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// hostPrefix makes a node's number a host's name. Two nodes on one machine are two hosts, since each has its own sandbox.
const hostPrefix = "node"

// The statuses of a command that was killed, and of one that could not be run, as ssh has them.
const (
	bySignal  = 128
	unreached = 255
)

const rshUsage = "usage: kuntur rsh NODE COMMAND..., where NODE is a number such as 3, or a name such as node3"

// Rsh runs a shell command in another node of the caller's job.
func Rsh(ctx context.Context, call *cli.Call) error {
	if len(call.Args) == 1 && strings.HasSuffix(call.Args[0], "-help") {
		_, err := fmt.Fprintf(call.Stdout, "From a node of a parallel job, run a shell command in another.\n%s\n", rshUsage)
		return err
	}
	outro, err := rsh(ctx, call)
	switch {
	case err != nil:
	case outro.Error != "":
		err = outro.Err()
	case outro.Over:
		err = fmt.Errorf("%s has ended, and the command with it", call.Args[0])
	case outro.Exit.GetBySignal():
		return cli.Exit(bySignal + outro.Exit.Code)
	default:
		return cli.Exit(outro.Exit.GetCode())
	}
	fmt.Fprintf(call.Stderr, "%s: %v\n", call.Name, err)
	return cli.Exit(unreached)
}

func rsh(ctx context.Context, call *cli.Call) (*wire.Outro, error) {
	if len(call.Args) < 2 {
		return nil, errors.New(rshUsage)
	}
	node, err := strconv.ParseUint(strings.TrimPrefix(call.Args[0], hostPrefix), 10, 31)
	if err != nil {
		return nil, fmt.Errorf("%q is no node; %s", call.Args[0], rshUsage)
	}
	ctx, conn, err := chirp.DialStartd(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	s := &session{call: call, conn: conn, input: make(chan []byte), first: &wire.Frame{
		Number: rand.Uint64() | 1, Visit: &wire.Visit{Node: int32(node), Shell: &wire.Shell{Command: strings.Join(call.Args[1:], " ")}},
	}}
	go s.read()
	// The startd waits for a schedd that is away, and ends this process if that is for too long.
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if outro, err := s.talk(ctx); outro != nil || err != nil {
			return outro, err
		}
		if !flow.Pause(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

// A session is one command, over as many calls as it takes.
type session struct {
	call   *cli.Call
	conn   *grpc.ClientConn
	first  *wire.Frame
	input  chan []byte // closed at its end
	joined bool        // a call has reached the command
}

func (s *session) read() {
	defer close(s.input)
	for {
		buffer := make([]byte, wire.FrameBytes)
		n, err := s.call.Stdin.Read(buffer)
		if n > 0 {
			s.input <- buffer[:n]
		}
		if err != nil {
			return
		}
	}
}

// talk returns neither an outro nor an error if the call broke off.
func (s *session) talk(ctx context.Context) (*wire.Outro, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := wire.NewAttachClient(s.conn).Reach(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the job's startd: %w", err)
	}
	_ = stream.Send(s.first) // if it fails, Recv says so
	for frame, broken := stream.Recv(); broken == nil; frame, broken = stream.Recv() {
		if frame.Outro != nil {
			return frame.Outro, nil
		}
		if frame.Intro != nil {
			if s.joined {
				fmt.Fprintf(s.call.Stderr, "%s: the connection to %s broke and is back; any input or output that was under way is lost\n", s.call.Name, s.call.Args[0])
			}
			s.joined = true
			go s.feed(ctx, stream)
		}
		if _, err := [...]io.Writer{s.call.Stdout, s.call.Stderr}[frame.Channel&1].Write(frame.Data); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s *session) feed(ctx context.Context, stream wire.Frames) {
	for {
		select {
		case data, more := <-s.input:
			if stream.Send(&wire.Frame{Data: data, Eof: !more}) != nil || !more {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// awaitFirstNode returns when node 0 has ended.
func awaitFirstNode(ctx context.Context) error {
	ctx, conn, err := chirp.DialStartd(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := wire.NewAttachClient(conn).Reach(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&wire.Frame{}) // if it fails, Recv says why
	frame, err := stream.Recv()
	if err != nil {
		return err
	}
	return frame.Outro.Err()
}
