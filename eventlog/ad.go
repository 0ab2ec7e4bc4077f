package eventlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// typeNames has HTCondor's two names for each type: an ad's MyType without "Event", and that of the constant without "ULOG_".
var typeNames = [...]struct{ ad, constant string }{
	0: {"Submit", "SUBMIT"}, 1: {"Execute", "EXECUTE"}, 4: {"JobEvicted", "JOB_EVICTED"}, 5: {"JobTerminated", "JOB_TERMINATED"},
	6: {"JobImageSize", "IMAGE_SIZE"}, 7: {"ShadowException", "SHADOW_EXCEPTION"}, 8: {"Generic", "GENERIC"},
	9: {"JobAborted", "JOB_ABORTED"}, 10: {"JobSuspended", "JOB_SUSPENDED"}, 11: {"JobUnsuspended", "JOB_UNSUSPENDED"},
	12: {"JobHeld", "JOB_HELD"}, 13: {"JobRelease", "JOB_RELEASED"},
	14: {"NodeExecute", "NODE_EXECUTE"}, 15: {"NodeTerminated", "NODE_TERMINATED"},
	16: {"PostScriptTerminated", "POST_SCRIPT_TERMINATED"}, 21: {"RemoteError", "REMOTE_ERROR"},
	22: {"JobDisconnected", "JOB_DISCONNECTED"}, 23: {"JobReconnected", "JOB_RECONNECTED"},
	24: {"JobReconnectFailed", "JOB_RECONNECT_FAILED"}, 28: {"JobAdInformation", "JOB_AD_INFORMATION"},
	25: {"GridResourceUp", "GRID_RESOURCE_UP"}, 26: {"GridResourceDown", "GRID_RESOURCE_DOWN"}, 27: {"GridSubmit", "GRID_SUBMIT"},
	35: {"ClusterSubmit", "CLUSTER_SUBMIT"}, 36: {"ClusterRemove", "CLUSTER_REMOVE"},
	37: {"FactoryPaused", "FACTORY_PAUSED"}, 38: {"FactoryResumed", "FACTORY_RESUMED"}, 40: {"FileTransfer", "FILE_TRANSFER"},
}

func (t Type) names() (ad, constant string) {
	if uint(t) >= uint(len(typeNames)) || typeNames[t].ad == "" {
		return "FutureEvent", "ULOG_FUTURE_EVENT"
	}
	return typeNames[t].ad + "Event", "ULOG_" + typeNames[t].constant
}

// Inform returns the [Information] event that follows another in a log: it repeats that event as an ad, and adds attributes of the job.
func (f Format) Inform(trigger Event, attributes []Property) Event {
	ad := fields{f.ad(trigger)}
	ad.properties(attributes)
	_, constant := trigger.Body.Type().names()
	ad.text("TriggerEventTypeName", constant)
	ad.number("TriggerEventTypeNumber", int(trigger.Body.Type()))
	ad.number("EventTypeNumber", int(TypeInformation))
	trigger.Body = Information{Attributes: propertiesOf(ad.Ad)}
	return trigger
}

// propertiesOf returns the attributes in alphabetical order.
func propertiesOf(ad *classad.Ad) (list []Property) {
	for name, expr := range ad.All() {
		list = append(list, Property{name, expr.OldString()})
	}
	slices.SortFunc(list, func(a, b Property) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return list
}

// fields is the ad of an event.
type fields struct{ *classad.Ad }

func (f fields) number(name string, n int)      { f.SetValue(name, classad.Int(int64(n))) }
func (f fields) flag(name string, b bool)       { f.SetValue(name, classad.Bool(b)) }
func (f fields) byteCount(name string, n int64) { f.SetValue(name, classad.Real(float64(n))) }

// known sets a number unless it is negative, which stands for none.
func (f fields) known(name string, n int64) {
	if n >= 0 {
		f.SetValue(name, classad.Int(n))
	}
}

// printable returns text as every reader of XML and JSON takes it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, string(appendClean(nil, text)))
}

func (f fields) text(name, text string) {
	if text != "" {
		f.SetValue(name, classad.String(printable(text)))
	}
}

func (f fields) expr(name, text string) {
	if expr, err := classad.ParseOld(printable(text)); err == nil && name != "" {
		f.Set(printable(name), expr)
	}
}

func (f fields) properties(list []Property) {
	for _, property := range list {
		f.expr(property.Name, property.Value)
	}
}

func (f fields) nested(name string, list []Property) {
	inner := fields{classad.NewAd()}
	if inner.properties(list); inner.Len() > 0 {
		f.SetValue(name, classad.Record(inner.Ad))
	}
}

func (f Format) ad(e Event) *classad.Ad {
	ad := fields{classad.NewAd()}
	ad.body(e.Body)
	myType, _ := e.Body.Type().names()
	ad.text("MyType", myType)
	ad.number("EventTypeNumber", int(e.Body.Type()))
	ad.text("EventTime", f.adTime(e.Time))
	for i, part := range [...]int{e.Cluster, e.Proc, e.Subproc} {
		ad.Delete(idParts[i])
		ad.known(idParts[i], int64(part))
	}
	return ad.Ad
}

var idParts = [...]string{"Cluster", "Proc", "Subproc"}

func (f fields) body(body Body) {
	switch b := body.(type) {
	case Submit:
		f.text("SubmitHost", b.Host)
		f.text("LogNotes", b.Notes)
		f.text("UserNotes", b.UserNotes)
		f.nested("StructuredNotes", b.Attributes)
	case Execute:
		f.text("ExecuteHost", b.Host)
		f.text("SlotName", b.SlotName)
		f.nested("ExecuteProps", b.Properties)
	case Evicted:
		f.evicted(b)
	case Terminated:
		f.terminated(b)
	case NodeExecute:
		f.body(b.Execute)
		f.number("Node", b.Node)
	case NodeTerminated:
		f.terminated(b.Terminated)
		f.number("Node", b.Node)
	case ImageSize:
		f.known("Size", b.ImageKB)
		f.known("MemoryUsage", b.MemoryMB)
		f.known("ResidentSetSize", b.ResidentKB)
	case ShadowException:
		f.text("Message", b.Message)
		f.byteCount("SentBytes", b.BytesSent)
		f.byteCount("ReceivedBytes", b.BytesReceived)
	case Generic:
		f.text("Info", b.Info)
	case Aborted:
		f.text("Reason", b.Reason)
	case Suspended:
		f.number("NumberOfPIDs", b.Processes)
	case Held:
		f.text("HoldReason", b.Reason)
		f.holdCodes(b.Code, b.Subcode)
	case Released:
		f.text("Reason", b.Reason)
	case PostScript:
		f.exit(b.BySignal, b.Code, "")
		f.text("DAGNodeName", b.Node)
	case RemoteError:
		f.remoteError(b)
	case Disconnected:
		f.connection("Job disconnected, attempting to reconnect", b.StartdName, b.StartdAddr)
		f.text("DisconnectReason", b.Reason)
	case Reconnected:
		f.connection("Job reconnected", b.StartdName, b.StartdAddr)
		f.text("StarterAddr", b.StarterAddr)
	case ReconnectFailed:
		f.connection("Job reconnect impossible: rescheduling job", b.StartdName, "")
		f.text("Reason", b.Reason)
	case GridResourceUp:
		f.text("GridResource", b.Resource)
	case GridResourceDown:
		f.text("GridResource", b.Resource)
	case GridSubmit:
		f.text("GridResource", b.Resource)
		f.text("GridJobId", b.JobID)
	case Information:
		f.properties(b.Attributes)
	case Other:
		f.text("EventText", strings.TrimSpace(b.Text))
	default:
		f.cluster(body)
	}
}

func (f fields) cluster(body Body) {
	switch b := body.(type) {
	case ClusterSubmit:
		f.text("SubmitHost", b.Host)
	case ClusterRemove:
		f.number("NextProcId", b.Jobs)
		f.number("NextRow", b.Items)
		f.number("Completion", int(b.Completion))
		f.text("Notes", b.Notes)
	case FactoryPaused:
		f.text("Reason", b.Reason)
		f.number("PauseCode", b.PauseCode)
		f.number("HoldCode", b.HoldCode)
	case FactoryResumed:
		f.text("Reason", b.Reason)
	}
}

// evicted leaves out the resources, as HTCondor does.
func (f fields) evicted(e Evicted) {
	f.flag("Checkpointed", false)
	f.flag("TerminatedAndRequeued", e.Requeued)
	f.flag("TerminatedNormally", false)
	if e.Requeued {
		f.exit(e.BySignal, e.Code, e.CoreFile)
	}
	f.text("Reason", e.Reason)
	f.spent("Run", "", e.Usage, e.BytesSent, e.BytesReceived)
}

func (f fields) terminated(t Terminated) {
	f.resources(t.Resources)
	f.exit(t.BySignal, t.Code, t.CoreFile)
	f.spent("Run", "", t.RunUsage, t.RunBytesSent, t.RunBytesReceived)
	f.spent("Total", "Total", t.TotalUsage, t.TotalBytesSent, t.TotalBytesReceived)
	if t.Ended.IsZero() {
		return
	}
	end := fields{classad.NewAd()}
	end.text("Who", "itself")
	end.text("How", "OF_ITS_OWN_ACCORD")
	end.number("HowCode", 0)
	end.known("When", t.Ended.Unix())
	end.flag("ExitBySignal", t.BySignal)
	if t.BySignal {
		end.number("ExitSignal", t.Code)
	} else {
		end.number("ExitCode", t.Code)
	}
	f.SetValue("ToE", classad.Record(end.Ad))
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

func (f fields) spent(usagePrefix, bytesPrefix string, usage Usage, sent, received int64) {
	times := func(user, system time.Duration) string {
		return string(appendDuration(append(appendDuration([]byte("Usr "), user), ", Sys "...), system))
	}
	f.text(usagePrefix+"RemoteUsage", times(usage.User, usage.System))
	f.text(usagePrefix+"LocalUsage", times(0, 0))
	f.byteCount(bytesPrefix+"SentBytes", sent)
	f.byteCount(bytesPrefix+"ReceivedBytes", received)
}

func (f fields) holdCodes(code, subcode int) {
	f.number("HoldReasonCode", code)
	f.number("HoldReasonSubCode", subcode)
}

func (f fields) remoteError(r RemoteError) {
	f.text("Daemon", r.Daemon)
	f.text("ExecuteHost", r.Host)
	f.text("ErrorMsg", r.Message)
	if r.Warning {
		f.number("CriticalError", 0)
	}
	if r.Code != 0 {
		f.holdCodes(r.Code, r.Subcode)
	}
}

func (f fields) connection(description, name, address string) {
	f.text("EventDescription", description)
	f.text("StartdName", name)
	f.text("StartdAddr", address)
}
