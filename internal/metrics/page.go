package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ContentType is that of [Page.Text].
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// A Page is the gauges of one scrape. One that is not set is left out.
type Page map[*Metric]map[string]float64

// Set gives a gauge with no label its reading.
func (p Page) Set(g Gauge, reading float64) { p[g.Metric] = map[string]float64{"": reading} }

// SetBool is Set for 1 or 0.
func (p Page) SetBool(g Gauge, holds bool) {
	if p.Set(g, 0); holds {
		p.Set(g, 1)
	}
}

// AddTo adds to a gauge's reading for one value of its label. A value that the table lacks is not counted.
func (p Page) AddTo(g Gauge, value string, more float64) {
	if len(g.Values) > 0 && !slices.Contains(g.Values, value) {
		return
	}
	if p[g.Metric] == nil {
		p[g.Metric] = map[string]float64{}
	}
	p[g.Metric][value] += more
}

// Zero starts every value of some gauges' labels at 0, so that a series does not vanish while there is nothing to count.
func (p Page) Zero(gauges ...Gauge) {
	for _, g := range gauges {
		for _, value := range g.Values {
			p.AddTo(g, value, 0)
		}
	}
}

// Text returns the gauges, and a daemon's counters and histograms, in Prometheus's text format.
func (p Page) Text(daemon string) (text []byte) {
	for _, m := range table {
		if len(p[m]) == 0 && (len(m.counts) == 0 || m.Daemon() != daemon) {
			continue
		}
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.Name, m.Help, m.Type)
		if m.Type == "histogram" {
			text = m.appendBuckets(text)
			continue
		}
		for i := range m.counts {
			text = appendSample(text, m.Name, m.Label, append(slices.Clip(m.Values), "")[i], float64(m.counts[i].Load()))
		}
		for _, value := range slices.Sorted(maps.Keys(p[m])) {
			text = appendSample(text, m.Name, m.Label, value, p[m][value])
		}
	}
	return text
}

func (m *Metric) appendBuckets(text []byte) []byte {
	var count int64
	for i := range m.counts {
		bound := "+Inf"
		if count += m.counts[i].Load(); i < len(buckets) {
			bound = number(buckets[i].Seconds())
		}
		text = appendSample(text, m.Name+"_bucket", "le", bound, float64(count))
	}
	text = appendSample(text, m.Name+"_sum", "", "", time.Duration(m.sum.Load()).Seconds())
	return appendSample(text, m.Name+"_count", "", "", float64(count))
}

func appendSample(text []byte, name, label, value string, reading float64) []byte {
	if text = append(text, name...); label != "" {
		text = fmt.Appendf(text, "{%s=%q}", label, value) // no value has a character for which Go's quoting differs
	}
	return fmt.Appendf(text, " %s\n", number(reading))
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// A Sample is a line of a page.
type Sample struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Value  float64           `json:"value"`
}

// Parse reads what [Page.Text] wrote.
func Parse(text string) (samples []Sample, err error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); strings.HasPrefix(line, "#") {
			continue
		}
		cut := strings.LastIndexByte(line, ' ')
		name, pair, labelled := strings.Cut(line[:max(cut, 0)], "{")
		sample := Sample{Name: name, Labels: map[string]string{}}
		if sample.Value, err = strconv.ParseFloat(line[cut+1:], 64); err == nil && labelled {
			label, quoted, _ := strings.Cut(strings.TrimSuffix(pair, "}"), "=")
			sample.Labels[label], err = strconv.Unquote(quoted)
		}
		if err != nil || name == "" {
			return nil, fmt.Errorf("%.80q is not a sample", line)
		}
		samples = append(samples, sample)
	}
	return samples, nil
}
