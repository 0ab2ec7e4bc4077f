package why

import (
	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// A Stream says where the standard output or error of a job's latest run went.
type Stream struct {
	Fate Fate
	Name string // as the job's ad has it
	Path string // for one that is in a file or in the spool
	URL  job.URL
}

// A Fate is the kind of place that a stream went to.
type Fate int

// The fates of a stream.
const (
	Discarded Fate = iota // the job names no file for it
	InFile
	AtURL
	InSpool   // it waits there to be fetched
	Unfetched // it was deleted with the job's spool
)

// StreamOf finds the stream that an attribute, Out or Err, names.
func StreamOf(ad *classad.Ad, attribute string, inHistory bool) Stream {
	has, s := job.AsRun(ad), Stream{Fate: InFile}
	switch {
	case !spool.Spooled(has):
	case has.Int("StageOutFinish") > 0 && (inHistory || has.Int("StageOutFinish") >= has.Int("JobCurrentStartDate")):
		has = job.AsRun(spool.Original(ad))
	case inHistory:
		s.Fate = Unfetched
	default:
		s.Fate = InSpool
	}
	if s.Name = job.ForNode(has.Text(attribute), 0); s.Name == "" || paths.StyleOf(has.Text("Iwd")).IsNull(s.Name) {
		return Stream{}
	}
	if s.Path = job.ForNode(transfer.StreamDestination(transfer.PlanOf(has), s.Name), 0); job.IsURL(s.Path) {
		return Stream{Fate: AtURL, URL: job.URL(s.Path)}
	}
	return s
}

// Printed reports whether the stream's file is one that "kuntur run" prints, and then keeps only if the job has failed.
func (s Stream) Printed() bool { return s.Fate == InFile && sweep.IsPrinted(s.Path) }

// String completes a sentence whose subject is the stream.
func (s Stream) String() string {
	if s.Printed() {
		return "is printed by `kuntur run`, which keeps it in " + s.Path + " until then, or for a week if the job fails"
	}
	return [...]string{
		Discarded: "was not kept",
		InFile:    "is in " + s.Path,
		AtURL:     "goes to " + s.URL.String(),
		InSpool:   "waits in the schedd's spool for `kuntur transfer-data`",
		Unfetched: "was never fetched from the schedd's spool, and was deleted when the job left the queue",
	}[s.Fate]
}

func (in *inquiry) standardError() Stream { return StreamOf(in.Job, "Err", in.Standing.GetInHistory()) }
