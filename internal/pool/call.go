package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience is how long a call waits for a daemon that its master should be bringing back.
const patience = time.Minute

// remotePatience is the same for a daemon on another machine, which may not be coming back at all.
const remotePatience = 5 * time.Second

// call runs try against a daemon, and again if the daemon was unavailable but is expected back, or was busy.
func (p *Pool) call(ctx context.Context, daemon string, try func(context.Context, *grpc.ClientConn) error) error {
	var since time.Time // when the daemon went missing
	for pauses := (backOff{longestAway: time.Second / 4}); ; {
		began := time.Now()
		err := p.once(ctx, daemon, try)
		if !passing(err) {
			return plain(daemon, err)
		}
		served := p.conns[daemon] != nil && time.Since(began) > time.Second
		p.Close() // a tool that waits costs the schedd nothing
		if wire.Busy(err) {
			since = time.Time{}
		} else {
			if since.IsZero() || served {
				since = time.Now()
			}
			if err := p.expect(ctx, daemon, time.Since(since), err); err != nil {
				return err
			}
		}
		if err := pauses.wait(ctx, err); err != nil {
			return err
		}
	}
}

func (p *Pool) once(ctx context.Context, daemon string, try func(context.Context, *grpc.ClientConn) error) error {
	if p.conns[daemon] == nil {
		conn, err := p.dial(ctx, daemon)
		if err != nil {
			return err
		}
		p.conns[daemon] = conn
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return try(ctx, p.conns[daemon])
}

// expect returns nil if a daemon that has been missing for a while is still worth waiting for.
func (p *Pool) expect(ctx context.Context, daemon string, missing time.Duration, cause error) error {
	if p.remote(daemon) {
		if missing > remotePatience {
			return failure{errors.New(status.Convert(cause).Message()), codes.Unavailable}
		}
		return nil
	}
	err := p.reachMaster(ctx)
	switch {
	case missing > patience:
		return failure{fmt.Errorf("%s does not answer; see %s and %s", daemon, p.dirs.LogFile(daemon), p.dirs.LogFile(layout.Master)), codes.Unavailable}
	case err == nil && p.turnedOff(ctx, daemon):
		return failure{fmt.Errorf("%s is turned off; start it with `condor_on -%s`", daemon, strings.ToLower(layout.Subsystem(daemon))), codes.Unavailable}
	case err == nil:
		return nil
	case errors.Is(err, os.ErrPermission):
		return failure{fmt.Errorf("the pool in %s belongs to another user: %w", p.dirs.Run, err), codes.PermissionDenied}
	case p.asleep():
		_, err := p.Start(ctx, OnDemand)
		return err
	case p.Personal() && p.joined():
		return fmt.Errorf("%w here; this machine has joined another's, so ask on the one that invited it, or start one of your own with `kuntur up`", ErrNotRunning)
	case p.Personal():
		return fmt.Errorf("%w; start one with `kuntur up`", ErrNotRunning)
	}
	return fmt.Errorf("%w for the configuration in %s; start it with `kuntur up` or `condor_master`", ErrNotRunning, p.cfg.File())
}

// receive passes on each message of a stream. It returns what ended that, which may be [io.EOF].
func receive[Message any](stream grpc.ServerStreamingClient[Message], hear func(*Message)) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		hear(message)
	}
}

// ended takes the end of a stream for success.
func ended(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
