package schedd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Chirp carries out a command of condor_chirp, as far as the job's own ad allows.
func (b *switchboard) Chirp(stream frameStream) error {
	return b.onRun(stream, func(ctx context.Context, call *runCall) (*wire.Outro, error) {
		request, has, out := call.first.GetChirp(), job.Of(call.job), wire.FrameWriter{Frames: call}
		refusal := b.inForce().chirping.Permit(has, request.GetCommand())
		if refusal == nil {
			refusal = b.checkNames(request)
		}
		if refusal != nil {
			return wire.OutroOf(refusal), nil //nolint:nilerr // a refusal is the answer, and no fault of the call
		}
		var err error
		switch request.GetCommand() {
		case chirp.Get, chirp.GetDelayed:
			text := "UNDEFINED"
			if expr := call.job.Lookup(classad.NameOf(request.Name)); expr != nil {
				text = expr.OldString()
			}
			_, err = fmt.Fprintln(out, text)
		case chirp.WhoAmI:
			_, err = fmt.Fprintln(out, has.Text("User"))
		case chirp.Set, chirp.SetDelayed:
			err = call.change(func(t *turn, j *queue.Job) { refusal = t.queue.ChirpSet(t.now, j.ID(), job.Packed(request.Text)) })
		case chirp.Log:
			err = call.change(func(t *turn, j *queue.Job) { refusal = t.queue.ChirpLog(t.now, j.ID(), request.Text) })
		default:
			var errand *wire.Errand
			if errand, refusal = b.chirpErrand(ctx, call.job, request); refusal == nil {
				return call.delegate(ctx, errand)
			}
		}
		if err != nil {
			return nil, err
		}
		return wire.OutroOf(refusal), nil
	})
}

// checkNames does beside the writer what needs no queue.
func (b *switchboard) checkNames(request *wire.ChirpRequest) (err error) {
	if len(request.GetText())+len(request.GetName()) > chirp.MaxOwnBytes {
		return fmt.Errorf("the request is past the limit of %d KiB", chirp.MaxOwnBytes>>10)
	}
	set, command := job.Packed(request.GetText()), request.GetCommand()
	if most := max(b.inForce().chirping.MaxDelayed, 1); (command == chirp.Set || command == chirp.SetDelayed) && strings.Count(string(set), "\n") > most {
		return fmt.Errorf("that is more attributes than the access point's CHIRP_DELAYED_UPDATE_MAX_ATTRS, which is %d", most)
	}
	switch command {
	case chirp.GetDelayed:
		return b.inForce().chirping.PermitDelayed(request.Name)
	case chirp.SetDelayed:
		for name := range set.All() {
			if !strings.HasSuffix(name, job.HostPortSuffix) { // the startd sends those itself
				err = cmp.Or(err, b.inForce().chirping.PermitDelayed(name))
			}
		}
		return cmp.Or(err, set.Check())
	case chirp.Set:
		return set.Check()
	}
	return nil
}

// chirpErrand has a file command work beneath the job's own directory, or else the one that its nodes share.
func (s *schedd) chirpErrand(ctx context.Context, j *queue.Job, request *wire.ChirpRequest) (*wire.Errand, error) {
	has, owner := job.Of(j), j.Cluster.Owner
	errand := &wire.Errand{Errand: &wire.Errand_Chirp{Chirp: request}, Dir: has.Text("Iwd")}
	errand.Spooled = s.spool.Within(owner, errand.Dir)
	shared := s.inForce().site.NodesDir(owner, j.Cluster.ID, has.Int("JobRunCount"))
	if !j.Cluster.IsParallel() || !strings.HasPrefix(request.Name+"/", shared+"/") {
		return errand, nil
	}
	errand.Dir, errand.Spooled, errand.MakeDir = shared, false, true
	return errand, s.spool.Open(ctx, owner, j.Cluster.ID)
}
