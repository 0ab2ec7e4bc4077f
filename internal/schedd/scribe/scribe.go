// Package scribe decides who hears of what happens to jobs, and in what words. It touches no disk or clock: events and
// finished jobs go in, and entries for the outbox come out.
//
//	scribe.go     the job's own logs, the global event log, and mail
//	history.go    the classic history file
//	settings.go   the knobs for all of these
package scribe

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// MaxEntryBytes keeps an entry well inside one message to a delegate.
const MaxEntryBytes = 1 << 20

// Render returns the entries for some events, and for the jobs that left the queue: as few for each log as their size allows.
func (s *Scribe) Render(now time.Time, events []queue.Event, archived []*queue.Job) []logwriter.Entry {
	r := rendering{Scribe: s, now: now, latest: map[logwriter.Log]int{}, drafts: spareDrafts.Get().(*[][]byte)}
	defer spareDrafts.Put(r.drafts)
	for _, event := range events {
		r.event(event)
	}
	if s.history.path != "" {
		r.records(archived)
	}
	for i := range r.entries {
		draft := r.entries[i].Events
		r.entries[i].Events, r.entries[i].Size = slices.Clone(draft), len(draft)
		if cap(draft) <= MaxEntryBytes/4 {
			*r.drafts = append(*r.drafts, draft[:0])
		}
	}
	return r.entries
}

var (
	nodesLog         = classad.NameOf("DAGManNodesLog")
	useXML           = classad.NameOf("UserLogUseXML")
	informationAttrs = classad.NameOf("JobAdInformationAttrs")
	notesAttrs       = classad.NameOf("SubmitEventNotesAttrs")
)

// Logs reports whether a job's events go to any log.
func (s *Scribe) Logs(j *queue.Job) bool {
	return s.events.path != "" || j.Log() != "" || j.Lookup(nodesLog) != nil
}

type rendering struct {
	*Scribe
	now     time.Time
	entries []logwriter.Entry
	latest  map[logwriter.Log]int
	drafts  *[][]byte
}

// spareDrafts hold the room in which entries grow, so that each is allocated once, at its final size.
var spareDrafts = sync.Pool{New: func() any { return new([][]byte) }}

// end returns the text to add to for a log.
func (r *rendering) end(log logwriter.Log) *[]byte {
	at, ok := r.latest[log]
	if !ok || len(r.entries[at].Events) >= min(cmp.Or(r.CallBytes(log.Owner), MaxEntryBytes), MaxEntryBytes) {
		at, r.latest[log] = len(r.entries), len(r.entries)
		r.entries = append(r.entries, logwriter.Entry{Log: log, Queued: r.now})
		if last := len(*r.drafts) - 1; last >= 0 {
			r.entries[at].Events, (*r.drafts)[last], *r.drafts = (*r.drafts)[last], nil, (*r.drafts)[:last]
		}
	}
	return &r.entries[at].Events
}

func (r *rendering) event(e queue.Event) {
	has, owner := job.Of(e.Job).At(r.now), e.Job.Cluster.Owner
	if message := r.Mail.Compose(has, e.Event); message != nil {
		// Each user's mail is a log in a directory of its own, so that it waits for no other's.
		text := r.end(logwriter.Log{Owner: logwriter.Mail, Path: filepath.Join(owner, "mail")})
		*text = append((*text)[:0], message...)
	}
	own, nodes := e.Job.Log(), textOf(has, nodesLog)
	if own == "" && nodes == "" && r.events.path == "" {
		return
	}
	event, format := embellished(has, e), r.userFormat
	if classad.Env(has).Attr(useXML).IsTrue() {
		format = r.userXML
	}
	if own != "" {
		r.write(logwriter.Log{Owner: owner, Path: own}, format, event, has, textOf(has, informationAttrs))
	}
	if nodes != "" && !filepath.IsAbs(nodes) {
		nodes = paths.Within(has.Text("Iwd"), nodes)
	}
	if nodes != "" && nodes != own {
		r.writeMasked(logwriter.Log{Owner: owner, Path: nodes}, format, event, has)
	}
	if r.events.path != "" {
		r.write(logwriter.Log{Owner: logwriter.EventLog, Path: r.events.path}, r.eventFormat, event, has, r.eventAttributes)
	}
}

func textOf(has job.Attributes, name classad.Name) string {
	text, _ := classad.Env(has).Attr(name).AsString()
	return text
}

func (r *rendering) write(log logwriter.Log, format eventlog.Format, event eventlog.Event, has job.Attributes, attributes string) {
	text := r.end(log)
	if *text = format.Append(*text, event); attributes != "" {
		*text = format.Append(*text, format.Inform(event, evaluated(has, attributes)))
	}
}

func (r *rendering) writeMasked(log logwriter.Log, format eventlog.Format, event eventlog.Event, has job.Attributes) {
	mask, attributes := has.Text("DAGManNodesMask"), ""
	if passes(mask, eventlog.TypeInformation) {
		attributes = textOf(has, informationAttrs)
	}
	if passes(mask, event.Body.Type()) {
		r.write(log, format, event, has, attributes)
	}
}

// passes reports whether a list of event numbers is empty or has this one.
func passes(mask string, kind eventlog.Type) bool {
	for word := range job.NamesIn(mask) {
		if n, err := strconv.Atoi(word); err == nil && n == int(kind) {
			return true
		}
	}
	return strings.TrimSpace(mask) == ""
}

// embellished adds the attributes that a job asks for in its first event, and in those of its starts.
func embellished(has job.Attributes, e queue.Event) eventlog.Event {
	switch body := e.Body.(type) {
	case eventlog.Submit:
		if names := textOf(has, notesAttrs); names != "" {
			body.Attributes = evaluated(has, "DAGNodeName,JobBatchName,"+names)
			e.Body = body
		}
	case eventlog.Execute:
		if names := has.Text("UserLogExecuteEventAttrs"); names != "" && e.Slot != nil {
			body.Properties = merged(body.Properties, evaluated(job.Of(e.Slot).At(has.Now), names))
			e.Body = body
		}
	}
	return e.Event
}

// evaluated returns those of some attributes that are numbers, truth values or strings, in alphabetical order.
func evaluated(has job.Attributes, names string) (list []eventlog.Property) {
	const maxString, maxTotal = 4000, 16 << 10 // with its escapes, a string still fits a line of the log
	total := 0
	for name := range job.NamesIn(names) {
		value := has.Value(name)
		if text, ok := value.AsString(); ok {
			value = classad.String(text[:min(len(text), maxString)])
		} else if _, ok := value.AsReal(); !ok {
			continue
		}
		property := eventlog.Property{Name: name, Value: value.OldString()}
		if total += len(property.Value); total <= maxTotal {
			list = append(list, property)
		}
	}
	return merged(list, nil)
}

// merged sorts two lists into one, with the first of each name.
func merged(a, b []eventlog.Property) []eventlog.Property {
	compare := func(a, b eventlog.Property) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) }
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, compare)
	return slices.CompactFunc(all, func(a, b eventlog.Property) bool { return compare(a, b) == 0 })
}
