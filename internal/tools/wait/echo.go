package wait

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// An echo is the form in which -echo prints events.
type echo struct {
	format                  classad.Format // Auto for text
	isoDate, utc, subSecond bool
}

func parseEcho(options string) (*echo, error) {
	var e echo
	for _, option := range report.Names(options) {
		switch strings.ToUpper(option) {
		case "ISO_DATE":
			e.isoDate = true
		case "UTC":
			e.utc = true
		case "SUB_SECOND":
			e.subSecond = true
		case "LEGACY":
			e = echo{}
		case "JSON":
			e.format = classad.JSON
		case "XML":
			e.format = classad.XML
		default:
			return nil, fmt.Errorf("%q is not one of ISO_DATE, UTC, SUB_SECOND, JSON and XML", option)
		}
	}
	return &e, nil
}

func (e *echo) write(out *bufio.Writer, raw eventlog.Raw) error {
	event := raw.Event()
	if e.format != classad.Auto {
		return report.WriteBare(out, e.format, eventAd(event, e.stamp(event.Time, "2006-01-02T15:04:05.999")))
	}
	layout := "01/02 15:04:05"
	if e.isoDate {
		layout = time.DateTime
	}
	if e.subSecond {
		layout += ".000"
	}
	_, err := fmt.Fprintf(out, "%03d (%03d.%03d.%03d) %s %s...\n", raw.Type, raw.Cluster, raw.Proc, raw.Subproc, e.stamp(event.Time, layout), raw.Text())
	return err
}

func (e *echo) stamp(t time.Time, layout string) string {
	if e.utc {
		return t.UTC().Format(layout) + "Z"
	}
	return t.Local().Format(layout)
}

// fields builds the ad of an event.
type fields struct{ *classad.Ad }

func (f fields) number(name string, n int)      { f.SetValue(name, classad.Int(int64(n))) }
func (f fields) flag(name string, b bool)       { f.SetValue(name, classad.Bool(b)) }
func (f fields) byteCount(name string, n int64) { f.SetValue(name, classad.Real(float64(n))) }

func (f fields) text(name, text string) {
	if text != "" {
		f.SetValue(name, classad.String(text))
	}
}

func (f fields) expr(name, text string) {
	if expr, err := classad.ParseOld(text); err == nil {
		f.Set(name, expr)
	}
}

func eventAd(event eventlog.Event, stamp string) *classad.Ad {
	f := fields{classad.NewAd()}
	f.number("EventTypeNumber", int(event.Body.Type()))
	f.text("EventTime", stamp)
	f.number("Cluster", event.Cluster)
	f.number("Proc", event.Proc)
	f.number("Subproc", event.Subproc)
	f.text("MyType", f.body(event.Body))
	return f.Ad
}

// body sets what is particular to the event, and returns its MyType.
func (f fields) body(body eventlog.Body) string {
	switch b := body.(type) {
	case eventlog.Submit:
		f.text("SubmitHost", b.Host)
		f.text("LogNotes", b.Notes)
		f.text("UserNotes", b.UserNotes)
		return "SubmitEvent"
	case eventlog.Execute:
		f.execute(b)
		return "ExecuteEvent"
	case eventlog.Evicted:
		f.evicted(b)
		return "JobEvictedEvent"
	case eventlog.Terminated:
		f.exit(b.BySignal, b.Code, b.CoreFile)
		f.spent("Run", "", b.RunUsage, b.RunBytesSent, b.RunBytesReceived)
		f.spent("Total", "Total", b.TotalUsage, b.TotalBytesSent, b.TotalBytesReceived)
		f.resources(b.Resources)
		return "JobTerminatedEvent"
	case eventlog.ImageSize:
		for name, n := range map[string]int64{"Size": b.ImageKB, "MemoryUsage": b.MemoryMB, "ResidentSetSize": b.ResidentKB} {
			if n >= 0 {
				f.SetValue(name, classad.Int(n))
			}
		}
		return "JobImageSizeEvent"
	case eventlog.ShadowException:
		f.text("Message", b.Message)
		f.byteCount("SentBytes", b.BytesSent)
		f.byteCount("ReceivedBytes", b.BytesReceived)
		return "ShadowExceptionEvent"
	case eventlog.Aborted:
		f.text("Reason", b.Reason)
		return "JobAbortedEvent"
	case eventlog.Held:
		f.text("HoldReason", b.Reason)
		f.number("HoldReasonCode", b.Code)
		f.number("HoldReasonSubCode", b.Subcode)
		return "JobHeldEvent"
	case eventlog.Released:
		f.text("Reason", b.Reason)
		return "JobReleaseEvent"
	case eventlog.Disconnected:
		f.connection("Job disconnected, attempting to reconnect", b.StartdName, b.StartdAddr)
		f.text("DisconnectReason", b.Reason)
		return "JobDisconnectedEvent"
	case eventlog.Reconnected:
		f.connection("Job reconnected", b.StartdName, b.StartdAddr)
		f.text("StarterAddr", b.StarterAddr)
		return "JobReconnectedEvent"
	case eventlog.ReconnectFailed:
		f.connection("Job reconnect impossible: rescheduling job", b.StartdName, "")
		f.text("Reason", b.Reason)
		return "JobReconnectFailedEvent"
	case eventlog.Other:
		f.text("EventText", b.Text)
	}
	return "FutureEvent"
}

func (f fields) execute(e eventlog.Execute) {
	f.text("ExecuteHost", e.Host)
	f.text("SlotName", e.SlotName)
	properties := fields{classad.NewAd()}
	for _, property := range e.Properties {
		properties.expr(property.Name, property.Value)
	}
	if properties.Len() > 0 {
		f.SetValue("ExecuteProps", classad.Record(properties.Ad))
	}
}

func (f fields) evicted(e eventlog.Evicted) {
	f.flag("Checkpointed", false)
	f.flag("TerminatedAndRequeued", e.Requeued)
	if f.flag("TerminatedNormally", false); e.Requeued {
		f.exit(e.BySignal, e.Code, e.CoreFile)
	}
	f.text("Reason", e.Reason)
	f.spent("Run", "", e.Usage, e.BytesSent, e.BytesReceived)
	f.resources(e.Resources)
}

func (f fields) exit(bySignal bool, code int, coreFile string) {
	f.flag("TerminatedNormally", !bySignal)
	f.text("CoreFile", coreFile)
	if bySignal {
		f.number("TerminatedBySignal", code)
	} else {
		f.number("ReturnValue", code)
	}
}

func (f fields) spent(usagePrefix, bytesPrefix string, usage eventlog.Usage, sent, received int64) {
	f.text(usagePrefix+"RemoteUsage", "Usr "+days(usage.User)+", Sys "+days(usage.System))
	f.text(usagePrefix+"LocalUsage", "Usr "+days(0)+", Sys "+days(0))
	f.byteCount(bytesPrefix+"SentBytes", sent)
	f.byteCount(bytesPrefix+"ReceivedBytes", received)
}

func days(d time.Duration) string {
	return strconv.Itoa(int(d.Hours())/24) + " " + time.Time{}.Add(d).Format(time.TimeOnly)
}

func (f fields) resources(rows []eventlog.Resource) {
	for _, row := range rows {
		name, _, _ := strings.Cut(row.Name, " ")
		f.expr(name+"Usage", row.Usage)
		f.expr("Request"+name, row.Request)
		f.expr(name, row.Allocated)
		f.expr("Assigned"+name, row.Assigned)
	}
}

func (f fields) connection(description, name, address string) {
	f.text("EventDescription", description)
	f.text("StartdName", name)
	f.text("StartdAddr", address)
}
