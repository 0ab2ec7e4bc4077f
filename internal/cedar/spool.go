package cedar

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/cedar/files"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// spoolInputs takes the inputs of jobs that have been queued on hold.
func (c *call) spoolInputs(ctx context.Context) error {
	keys, err := c.jobsToSpool()
	if err != nil {
		return err
	}
	st := &staging{}
	refusal := plain(whileBusy(ctx, func() error { return st.open(ctx, wire.NewSpoolClient(c.services), keys) }))
	for i, key := range keys {
		receiver := files.Receiver{Sink: st, Item: job.FromKey(key).String(), Ceiling: st.ceiling(i), Refusal: refusal}
		err := receiver.Receive(ctx, c.Stream)
		switch {
		case err != nil && refusal == nil:
			st.giveUp(err, c.Err() != nil)
		case err == nil && i == len(keys)-1:
			// The last verdict is the client's last chance to hear a cause, so it waits for the commit.
			err = c.stallDuring(st.commit)
		}
		if files.PutVerdict(c.Stream, err); err != nil {
			return err
		}
	}
	c.PutInt(1)
	return c.End()
}

func (c *call) jobsToSpool() (keys []int64, _ error) {
	c.Text() // the client's version
	count := c.Count("the number of jobs", job.MaxPerSubmit)
	if _ = c.Done(); count == 0 {
		c.Malformed("no job is named")
	}
	for ; count > 0 && c.Err() == nil; count-- {
		const most = 1<<31 - 1
		keys = append(keys, job.ID{Cluster: c.Count("a cluster's id", most), Proc: c.Count("a job's number", most)}.Key())
	}
	return keys, c.Done()
}

// stallDuring keeps a client, which waits 20 seconds for a word, from giving up on something that may take longer.
func (c *call) stallDuring(do func() error) error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(5 * time.Second):
			_ = c.Stall() // the error stays
		}
	}
}

// A staging is a call of Stage, as a sink.
type staging struct {
	call     grpc.BidiStreamingClient[wire.StageStep, wire.StageReply]
	entries  *transfer.Stream
	ceilings []int64
	ended    error // why the schedd has ended the call
}

func (st *staging) open(ctx context.Context, spool wire.SpoolClient, keys []int64) (err error) {
	if st.call, err = spool.Stage(ctx); err != nil {
		return err
	}
	if err := st.call.Send(&wire.StageStep{Jobs: keys}); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	reply, err := st.call.Recv()
	st.entries, st.ceilings = transfer.NewStream(st, nil), reply.GetCeilings()
	return err
}

// ceiling is a little above the schedd's, so that the client hears the schedd's words and yet sends no more than it must for that.
func (st *staging) ceiling(at int) int64 {
	if at >= len(st.ceilings) || st.ceilings[at] < 0 {
		return files.Unlimited
	}
	return st.ceilings[at] + 1<<20
}

func (st *staging) Put(ctx context.Context, entry transfer.Entry, content io.Reader) error {
	err := st.entries.Put(ctx, entry, content)
	return cmp.Or(st.ended, err)
}

func (*staging) Read([]byte) (int, error) { return 0, io.EOF }

func (st *staging) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, wire.ParcelBytes) {
		if st.call.Send(&wire.StageStep{Data: piece}) != nil {
			return 0, cmp.Or(st.await(), io.ErrClosedPipe)
		}
	}
	return len(data), nil
}

// await returns the call's outcome.
func (st *staging) await() error {
	if _, err := st.call.Recv(); st.ended == nil && !errors.Is(err, io.EOF) {
		st.ended = plain(err)
	}
	return st.ended
}

func (st *staging) commit() error {
	_ = st.entries.End() // the outcome says why it could not
	return st.await()
}

// giveUp returns when the jobs say why they stay held.
func (st *staging) giveUp(cause error, lost bool) {
	if !lost {
		_ = st.call.Send(&wire.StageStep{Failure: cause.Error()}) // the schedd may have ended the call itself
	}
	_, _ = st.call.CloseSend(), st.await()
}
