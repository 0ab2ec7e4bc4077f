package userlog

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A run is one stay of a job on a machine.
type run struct {
	id         job.ID
	host       string
	start, end time.Time
	kept       bool          // its work counted towards the job's result
	cpu        time.Duration // of work that was kept
}

func (r run) wall() time.Duration { return max(r.end.Sub(r.start), 0) }

func (r run) good() time.Duration {
	if !r.kept {
		return 0
	}
	return r.wall()
}

// A tracker pairs the events that begin and end runs.
type tracker struct {
	choice
	host    func(address string) string
	started map[job.ID]run
	runs    []run // in the order of their ends
	found   bool  // some event was a chosen job's
}

func (t *tracker) see(raw eventlog.Raw) {
	id := job.ID{Cluster: raw.Cluster, Proc: raw.Proc}
	if !t.names(id) {
		return
	}
	t.found = true
	event := raw.Event()
	r, running := t.started[id]
	var usage eventlog.Usage
	switch body := event.Body.(type) {
	case eventlog.Execute:
		t.started[id] = run{id: id, host: t.host(body.Host), start: event.Time}
		return
	case eventlog.Terminated:
		r.kept, usage = true, body.RunUsage
	case eventlog.Evicted:
		r.kept, usage = strings.Contains(raw.Text(), "(1) Job was checkpointed"), body.Usage
	case eventlog.ShadowException, eventlog.ReconnectFailed:
	default:
		return
	}
	delete(t.started, id)
	r.end = event.Time
	if r.kept {
		r.cpu = usage.User + usage.System
	}
	if r.end.Before(r.start.AddDate(0, -6, 0)) { // a log without years has passed New Year
		r.start = r.start.AddDate(-1, 0, 0)
	}
	if running && (!t.evicted || raw.Type == eventlog.TypeEvicted) {
		t.runs = append(t.runs, r)
	}
}

// hosts turns addresses such as <10.0.0.1:9618?alias=n1> into what is printed.
type hosts struct {
	byName bool
	known  map[string]string // names by IP address
}

func (h *hosts) label(ctx context.Context, address string) string {
	place, options, _ := strings.Cut(strings.Trim(address, "<>"), "?")
	ip, _, _ := net.SplitHostPort(place)
	ip = cmp.Or(ip, place)
	if !h.byName {
		return ip
	}
	if values, _ := url.ParseQuery(options); values.Get("alias") != "" {
		return values.Get("alias")
	}
	if h.known[ip] == "" {
		h.known[ip] = ip
		if names, _ := net.DefaultResolver.LookupAddr(ctx, ip); len(names) > 0 {
			h.known[ip] = strings.TrimSuffix(names[0], ".")
		}
	}
	return h.known[ip]
}
