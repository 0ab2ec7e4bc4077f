package startd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// serveChirp puts condor_chirp where jobs can run it, and listens beside it until the startd ends.
func (s *startd) serveChirp() (err error) {
	s.chirpProgram = filepath.Join(s.env.Dirs.Run, "libexec", "condor_chirp"+version.ExeSuffix())
	if err := layout.MakeDir(filepath.Dir(s.chirpProgram), s.env.Shared); err != nil {
		return err
	}
	for _, name := range []string{"condor_chirp", chirp.LauncherName, chirp.AgentName, gpuDiscovery} {
		if err := linkSelf(filepath.Join(filepath.Dir(s.chirpProgram), name+version.ExeSuffix())); err != nil {
			s.env.Logger.Warn("jobs must find a program by themselves", "program", name, "error", err)
		}
	}
	listener, err := wire.Listen(chirp.Socket(s.chirpProgram, s.env.Dirs.Execute))
	if err != nil {
		return err
	}
	// Anyone here may call. The kernel says who that is, and the call is only for a run under that account.
	server := wire.NewServer(nil, func(ctx context.Context, _ string) (context.Context, func(), error) { return ctx, func() {}, nil })
	wire.RegisterAttachServer(server, chirpServer{startd: s})
	context.AfterFunc(s.ctx, server.Stop)
	go server.Serve(listener) //nolint:errcheck // it ends with the server
	return nil
}

func linkSelf(link string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	return process.LinkProgram(binary, link)
}

type chirpServer struct {
	wire.UnimplementedAttachServer
	*startd
}

// Chirp serves a job's condor_chirp.
func (s chirpServer) Chirp(caller grpc.BidiStreamingServer[wire.Frame, wire.Frame]) error {
	ctx, cancel := context.WithCancel(caller.Context())
	defer cancel()
	err := errors.New("the caller is not a job that is running here")
	if r := s.caller(ctx); r != nil {
		defer context.AfterFunc(r.door.over, cancel)()
		var first *wire.Frame
		if first, err = caller.Recv(); err == nil {
			err = r.chirp(ctx, caller, first.GetChirp())
		}
	}
	return caller.Send(&wire.Frame{Outro: wire.OutroOf(err)})
}

// caller returns the run that a call comes from, or nil.
func (s chirpServer) caller(ctx context.Context) *run {
	if r := s.runIn(wire.Metadata(ctx, chirp.ScratchKey)); r != nil && r.as.UID == wire.ProofOf(ctx).UID {
		return r
	}
	return nil
}

// runIn returns the run that has a scratch directory, or nil.
func (s *startd) runIn(scratch string) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.allRuns {
		r.door.mu.Lock()
		found := scratch != "" && r.door.scratch == scratch
		r.door.mu.Unlock()
		if found {
			return r
		}
	}
	return nil
}

func (r *run) chirp(ctx context.Context, caller wire.Frames, request *wire.ChirpRequest) error {
	site := r.link.tuned().chirping
	if err := site.Permit(job.Of(r.latest.Load()), request.GetCommand()); err != nil {
		return err
	}
	switch request.GetCommand() {
	case chirp.SetDelayed:
		return r.delay(job.Packed(request.Text))
	case chirp.GetDelayed:
		if err := site.PermitDelayed(request.Name); err != nil {
			return err
		}
		if expr := r.door.delayed.lookup(request.Name); expr != nil {
			_, err := fmt.Fprintln(wire.FrameWriter{Frames: caller}, expr.OldString())
			return err
		}
	case chirp.Set:
		r.door.delayed.sending.Lock()
		defer r.door.delayed.sending.Unlock()
		r.door.delayed.drop(job.Packed(request.Text), true) // or an earlier update that was delayed would undo it
		return r.setAttributes(ctx, request)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	schedd, err := r.call(ctx, wire.AttachClient.Chirp, &wire.Frame{Chirp: request})
	if err != nil {
		return err
	}
	outro, err := wire.Join(caller, schedd, cancel)
	if err != nil {
		return fmt.Errorf("%w, so the command may be done in part", errBroken)
	}
	return outro.Err()
}

// setAttributes outlasts a restart of the schedd, since to set an attribute twice does no harm.
func (r *run) setAttributes(ctx context.Context, request *wire.ChirpRequest) error {
	return persist(ctx, func() error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		schedd, err := r.call(ctx, wire.AttachClient.Chirp, &wire.Frame{Chirp: request})
		if err != nil {
			return err
		}
		frame, err := schedd.Recv()
		if err != nil {
			return errBroken
		}
		return frame.Outro.Err()
	})
}
