package cedar

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// A tape is a connection that gives back what was written to it.
type tape struct{ io.ReadWriter }

func (tape) SetDeadline(time.Time) error { return nil }

// FuzzRequests checks that whatever a client asks for stays within bounds, and that no action comes to mean every job by accident.
func FuzzRequests(f *testing.F) {
	for _, ad := range []job.Packed{
		"JobAction = 3\nActionIds = \"1.0,2\"\n", "JobAction = 3\nActionIds = \" , \"\n", "JobAction = 1\nActionConstraint = ClusterId == 4\n",
		"Projection = { \"A\", 5 }\nNumJobMatches = -7\nScanLimit = 1e99\nSince = ProcId > 1\n",
		"TargetType = \"Slot,StartD\"\nSlotLimitResults = -1\nStartDProjection = \"?names:(\"\n",
	} {
		var said bytes.Buffer
		to := stream.New(tape{&said})
		to.PutAd(ad)
		_, _ = to.End(), to.Flush()
		f.Add(said.Bytes())
	}
	cfg, err := config.Parse("A = $(B)\nB = 1\n")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		asked, err := (&call{Stream: stream.New(tape{bytes.NewBuffer(said)})}).request()
		if err != nil {
			return
		}
		action, err := actionOf(asked)
		if err == nil && len(action.Selection.Ids) == 0 && action.Selection.Constraint == "" {
			t.Errorf("%q would act on every job", asked)
		}
		if report, changed := reportOf(asked, action, nil, err); changed || report.Packed().Check() != nil {
			t.Errorf("%q gets the report %q", asked, report.Packed())
		}
		if query, err := historyQuery(asked); err == nil && min(query.Limit, query.ScanLimit) < 0 {
			t.Errorf("%q asks for %v", asked, query)
		}
		kinds, _ := adTypes(asked, "")
		for i, kind := range kinds {
			query := adQuery(asked, kind)
			if i >= maxAdTypes || query.Query.Limit < 0 {
				t.Errorf("%q asks for %v", asked, query)
			}
			for _, name := range query.Query.Attributes {
				if len(definitionOf(cfg, name)) == 0 {
					t.Errorf("the knob %q gets no answer", name)
				}
			}
		}
	})
}

func TestAProjectionKeepsWhatItsAttributesReferTo(t *testing.T) {
	cut := projectionTo([]string{"a", "Own"})
	const shared = "A = B + 1\nB = 2\nC = 3\nD = 4\n"
	for _, ad := range []struct{ own, want job.Packed }{
		{"Own = 1\nOther = 2\n", "A = B + 1\nB = 2\nOwn = 1\n"},
		{"Own = C + Other\nOther = 2\n", "A = B + 1\nB = 2\nC = 3\nOwn = C + Other\nOther = 2\n"},
		{"B = D\n", "A = B + 1\nB = 2\nD = 4\nB = D\n"},
		{"", "A = B + 1\nB = 2\n"},
	} {
		if kept, own := cut.of(shared, ad.own); kept+own != ad.want {
			t.Errorf("with %q: got %q, want %q", ad.own, kept+own, ad.want)
		}
	}
}

func TestEachCommandHasOneName(t *testing.T) {
	names := unserved()
	for _, served := range commands() {
		if other, taken := names[served.number]; taken {
			t.Errorf("%d is both %s and %s", served.number, served.name, other)
		}
		names[served.number] = served.name
	}
}
