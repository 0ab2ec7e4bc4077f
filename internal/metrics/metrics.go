// Package metrics is the numbers that daemons give to Prometheus. table.go lists them all.
//
// A daemon is a process, so a [Counter] or a [Histogram] is the process's own, and costs an atomic addition. A [Gauge]
// has no value between scrapes: its daemon sets it on a [Page] when asked. Prometheus's client library is not used,
// since every call of a tool would pay for its start.
package metrics

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A Metric is a row of the table.
type Metric struct {
	Name   string
	Type   string   // counter, gauge or histogram
	Label  string   // the one that it has, or ""
	Values []string // of that label; none if it is free text
	Help   string

	counts []atomic.Int64 // by value of the label, or by bucket
	sum    atomic.Int64   // of a histogram, in nanoseconds
}

var table []*Metric

// All returns the table, which is not to be changed.
func All() []*Metric { return table }

// Daemon returns master, manager, schedd or startd, or "" for a metric that every daemon has.
func (m *Metric) Daemon() string {
	if words := strings.Split(m.Name, "_"); words[0] == "kuntur" && words[1] != "build" {
		return words[1]
	}
	return ""
}

// define takes the label's name, and then its values.
func define(kind, name, help string, label []string, counts int) *Metric {
	m := &Metric{Name: name, Type: kind, Help: help, counts: make([]atomic.Int64, counts)}
	if label != nil {
		m.Label, m.Values = label[0], label[1:]
	}
	table = append(table, m)
	return m
}

// A Gauge is read when it is asked for.
type Gauge struct{ *Metric }

func gauge(name, help string, label ...string) Gauge {
	return Gauge{define("gauge", name, help, label, 0)}
}

// tally defines a counter that something else keeps, and which is thus read like a gauge.
func tally(name, help string) Gauge { return Gauge{define("counter", name, help, nil, 0)} }

// A Counter counts since the process began. It is safe for concurrent use.
type Counter struct{ *Metric }

func counter(name, help string, label ...string) Counter {
	return Counter{define("counter", name, help, label, max(len(label)-1, 1))}
}

// Add is for a counter with no label.
func (c Counter) Add(more int64) { c.counts[0].Add(more) }

// AddTo is for one with a label. A value that the table lacks is not counted, and nor is less than nothing.
func (c Counter) AddTo(value string, more int64) {
	if at := slices.Index(c.Values, value); at >= 0 && more > 0 {
		c.counts[at].Add(more)
	}
}

// buckets are the upper bounds of every histogram, before the one for all that is longer.
var buckets = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond,
	5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// A Histogram counts lengths of time. It is safe for concurrent use.
type Histogram struct{ *Metric }

func histogram(name, help string) Histogram {
	return Histogram{define("histogram", name, help, nil, len(buckets)+1)}
}

// Observe counts one.
func (h Histogram) Observe(took time.Duration) {
	at, _ := slices.BinarySearch(buckets[:], took)
	h.counts[at].Add(1)
	h.sum.Add(int64(max(took, 0)))
}
