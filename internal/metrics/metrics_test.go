package metrics

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// fullPage has a reading of every gauge of a daemon's.
func fullPage(daemon string) []byte {
	page := Page{}
	for _, m := range All() {
		if len(m.counts) > 0 || m.Daemon() != "" && m.Daemon() != daemon {
			continue
		}
		if page.Zero(Gauge{m}); len(m.Values) == 0 {
			page.AddTo(Gauge{m}, "1.0", 1e21)
		}
	}
	return page.Text(daemon)
}

func TestPrometheusReadsEveryMetricAndFindsNoFault(t *testing.T) {
	seen := map[string]bool{}
	for _, daemon := range []string{"master", "manager", "schedd", "startd"} {
		text := fullPage(daemon)
		if problems, err := promlint.New(bytes.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%s: %v %v", daemon, problems, err)
		}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v\n%s", daemon, err, text)
		}
		for name := range families {
			seen[name] = true
		}
		if samples, err := Parse(string(text)); err != nil || len(samples) != bytes.Count(text, []byte("\n"))-2*len(families) {
			t.Errorf("%s: %d samples, %v", daemon, len(samples), err)
		}
	}
	if len(seen) != len(All()) {
		t.Errorf("the daemons give %d metrics of the table's %d", len(seen), len(All()))
	}
}

func TestABucketHasAllThatIsUpToItsBound(t *testing.T) {
	h := Histogram{&Metric{Name: "h", counts: make([]atomic.Int64, len(buckets)+1)}}
	for _, took := range []time.Duration{time.Millisecond, time.Millisecond + 1, time.Minute} {
		h.Observe(took)
	}
	text := string(h.appendBuckets(nil))
	for _, line := range []string{`h_bucket{le="0.0005"} 0`, `h_bucket{le="0.001"} 1`, `h_bucket{le="10"} 2`, `h_bucket{le="+Inf"} 3`, "h_sum 60.002000001", "h_count 3"} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("there is no line %s in\n%s", line, text)
		}
	}
}

func TestAMachineCannotAddALabelsValue(t *testing.T) {
	page := Page{}
	if page.AddTo(Slots, "of its own", 1); len(page) > 0 {
		t.Errorf("the page has %v", page[Slots.Metric])
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a 1\n", `a{b="c d"} 2`, "a{ 1", " ", "\n", "a{b=} x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		samples, _ := Parse(text)
		for _, sample := range samples {
			if sample.Name == "" || sample.Labels == nil {
				t.Errorf("%q gives %+v", text, sample)
			}
		}
	})
}
