// Package chirp is condor_chirp, which a job runs to reach its access point. It calls the job's own startd.
package chirp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Run carries out one command.
func Run(ctx context.Context, call *cli.Call) error {
	o, err := parse(call)
	if err != nil {
		return err
	}
	ctx, conn, err := DialStartd(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	input, err := o.openInput(call)
	if err != nil {
		return err
	}
	defer input.Close()
	stream, err := wire.NewAttachClient(conn).Chirp(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach the job's startd: %s", status.Convert(err).Message())
	}
	_ = stream.Send(&wire.Frame{Chirp: o.ChirpRequest}) // if it fails, Recv says why
	go func() {
		if _, err := io.Copy(wire.FrameWriter{Frames: stream}, io.LimitReader(input, o.most)); err == nil {
			_ = stream.Send(&wire.Frame{Eof: true})
		} else if !errors.Is(err, io.EOF) { // which is how a send says that the answer has come
			cancel(err)
		}
	}()
	err = o.receive(call, stream)
	return cmp.Or(context.Cause(ctx), err)
}

// DialStartd connects a job's process to its startd, and returns the context in which calls say which job that is.
func DialStartd(ctx context.Context) (context.Context, *grpc.ClientConn, error) {
	program, scratch := os.Getenv(chirp.Variable), os.Getenv("_CONDOR_SCRATCH_DIR")
	if program == "" || scratch == "" {
		return nil, nil, fmt.Errorf("this works only inside a job, with its variables %s and _CONDOR_SCRATCH_DIR", chirp.Variable)
	}
	conn, err := wire.Dial(chirp.Socket(program, filepath.Dir(scratch)))
	return metadata.AppendToOutgoingContext(ctx, chirp.ScratchKey, scratch), conn, err
}

func (o *order) openInput(call *cli.Call) (io.ReadCloser, error) {
	switch o.input {
	case "":
		return io.NopCloser(io.MultiReader()), nil
	case "-":
		return io.NopCloser(call.Stdin), nil
	}
	// The remote file is opened, and perhaps emptied, before the first read.
	if info, err := os.Stat(o.input); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; put its files one by one", o.input)
	}
	return os.Open(o.input)
}

// receive prints the answer, or puts it in a file, which it makes only once there is one.
func (o *order) receive(call *cli.Call, stream wire.Frames) (err error) {
	out, pending := call.Stdout, o.output != "" && o.output != "-"
	for {
		frame, failed := stream.Recv()
		if failed != nil {
			return fmt.Errorf("the job's startd broke off: %s", status.Convert(failed).Message())
		}
		if err := frame.Outro.Err(); err != nil {
			return fmt.Errorf("%s: %w", o.Command, err)
		}
		if pending {
			file, failed := os.Create(o.output)
			if failed != nil {
				return failed
			}
			defer func() { err = cmp.Or(err, file.Close()) }()
			out, pending = file, false
		}
		if _, err := out.Write(frame.Data); err != nil || frame.Outro != nil {
			return err
		}
	}
}
