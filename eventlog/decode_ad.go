package eventlog

import (
	"bytes"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// rawOfAd parses one XML or JSON event.
func rawOfAd(text []byte, format classad.Format) (Raw, bool) {
	for ad, err := range classad.Read(bytes.NewReader(text), format) {
		if err != nil {
			break
		}
		has := values{ad}
		id := func(part int) int { return int(has.countOr(idParts[part], -1)) }
		kind := has.countOr("EventTypeNumber", -1)
		return Raw{Type: Type(kind), Cluster: id(0), Proc: id(1), Subproc: id(2), stamp: []byte(has.text("EventTime")), ad: ad}, kind >= 0
	}
	return Raw{}, false
}

// values reads the ad of an event. What is absent reads as zero.
type values struct{ *classad.Ad }

func (v values) countOr(name string, otherwise int64) int64 {
	const most = 1e18 - 1 // that the text form can hold
	if n, ok := v.Eval(name).AsInt(); ok {
		return max(min(n, most), -most)
	}
	return otherwise
}

func (v values) count(name string) int64 { return v.countOr(name, 0) }
func (v values) number(name string) int  { return int(v.count(name)) }

func (v values) text(name string) string {
	text, _ := v.Eval(name).AsString()
	return text
}

func (v values) nested(name string) *classad.Ad {
	ad, _ := v.Eval(name).AsAd()
	return ad
}

func (v values) body(kind Type) Body {
	switch kind {
	case TypeSubmit:
		return v.submit()
	case TypeExecute:
		return v.execute()
	case TypeEvicted:
		return v.evicted()
	case TypeTerminated:
		return v.terminated()
	case TypeNodeExecute:
		return NodeExecute{v.number("Node"), v.execute()}
	case TypeNodeTerminated:
		return NodeTerminated{v.number("Node"), v.terminated()}
	case TypeImageSize:
		return ImageSize{ImageKB: v.count("Size"), MemoryMB: v.countOr("MemoryUsage", -1), ResidentKB: v.countOr("ResidentSetSize", -1)}
	case TypeShadowException:
		return ShadowException{Message: v.text("Message"), BytesSent: v.count("SentBytes"), BytesReceived: v.count("ReceivedBytes")}
	case TypeGeneric:
		return Generic{Info: v.text("Info")}
	case TypeAborted:
		return Aborted{Reason: v.text("Reason")}
	case TypeSuspended:
		return Suspended{Processes: v.number("NumberOfPIDs")}
	case TypeUnsuspended:
		return Unsuspended{}
	case TypeHeld:
		return Held{Reason: v.text("HoldReason"), Code: v.number("HoldReasonCode"), Subcode: v.number("HoldReasonSubCode")}
	case TypeReleased:
		return Released{Reason: v.text("Reason")}
	case TypePostScript:
		bySignal, code, _ := v.exit()
		return PostScript{Node: v.text("DAGNodeName"), BySignal: bySignal, Code: code}
	case TypeRemoteError:
		return RemoteError{
			Daemon: v.text("Daemon"), Host: v.text("ExecuteHost"), Message: v.text("ErrorMsg"),
			Code: v.number("HoldReasonCode"), Subcode: v.number("HoldReasonSubCode"), Warning: v.countOr("CriticalError", 1) == 0,
		}
	case TypeDisconnected:
		return Disconnected{Reason: v.text("DisconnectReason"), StartdName: v.text("StartdName"), StartdAddr: v.text("StartdAddr")}
	case TypeReconnected:
		return Reconnected{StartdName: v.text("StartdName"), StartdAddr: v.text("StartdAddr"), StarterAddr: v.text("StarterAddr")}
	case TypeReconnectFailed:
		return ReconnectFailed{Reason: v.text("Reason"), StartdName: v.text("StartdName")}
	case TypeGridResourceUp, TypeGridResourceDown, TypeGridSubmit:
		return gridBody(kind, v.text("GridResource"), v.text("GridJobId"))
	case TypeInformation:
		return Information{Attributes: propertiesOf(v.Ad)}
	case TypeClusterSubmit:
		return ClusterSubmit(v.submit())
	case TypeClusterRemove:
		return ClusterRemove{Jobs: v.number("NextProcId"), Items: v.number("NextRow"), Completion: Completion(v.number("Completion")), Notes: v.text("Notes")}
	case TypeFactoryPaused:
		return FactoryPaused{Reason: v.text("Reason"), PauseCode: v.number("PauseCode"), HoldCode: v.number("HoldCode")}
	case TypeFactoryResumed:
		return FactoryResumed{Reason: v.text("Reason")}
	}
	return v.other(kind)
}

func (v values) other(kind Type) Other {
	if text := v.text("EventText"); text != "" {
		return Other{Number: kind, Text: text + "\n"}
	}
	return Other{Number: kind, Text: string(appendProperties(appendLine(nil, "", v.text("MyType")), propertiesOf(v.Ad)))}
}

func (v values) submit() Submit {
	return Submit{
		Host: v.text("SubmitHost"), Notes: v.text("LogNotes"), UserNotes: v.text("UserNotes"),
		Attributes: propertiesOf(v.nested("StructuredNotes")),
	}
}

func (v values) execute() Execute {
	return Execute{Host: v.text("ExecuteHost"), SlotName: v.text("SlotName"), Properties: propertiesOf(v.nested("ExecuteProps"))}
}

func (v values) exit() (bySignal bool, code int, coreFile string) {
	if v.Eval("TerminatedNormally").IsTrue() {
		return false, v.number("ReturnValue"), ""
	}
	return true, v.number("TerminatedBySignal"), v.text("CoreFile")
}

func (v values) usage(name string) Usage { return (&lines{v.text(name)}).usage() }

func (v values) evicted() Evicted {
	e := Evicted{
		Requeued: v.Eval("TerminatedAndRequeued").IsTrue(), Reason: v.text("Reason"), Usage: v.usage("RunRemoteUsage"),
		BytesSent: v.count("SentBytes"), BytesReceived: v.count("ReceivedBytes"),
	}
	if e.Requeued {
		e.BySignal, e.Code, e.CoreFile = v.exit()
	}
	return e
}

func (v values) terminated() Terminated {
	t := Terminated{
		RunUsage: v.usage("RunRemoteUsage"), TotalUsage: v.usage("TotalRemoteUsage"), Resources: v.resources(),
		RunBytesSent: v.count("SentBytes"), RunBytesReceived: v.count("ReceivedBytes"),
		TotalBytesSent: v.count("TotalSentBytes"), TotalBytesReceived: v.count("TotalReceivedBytes"),
	}
	t.BySignal, t.Code, t.CoreFile = v.exit()
	if end := (values{v.nested("ToE")}); end.countOr("HowCode", -1) == 0 {
		t.Ended = time.Unix(end.count("When"), 0).UTC()
	}
	return t
}
