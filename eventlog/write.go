package eventlog

import (
	"strings"
	"time"
)

const (
	endMark  = "..."
	noReason = "Reason unspecified"
)

// Append appends the event's text to b, through the line of three dots that ends it. Body must not be nil.
func (e Event) Append(b []byte) []byte { return Format{}.Append(b, e) }

func (s Submit) appendText(b []byte) []byte { return s.appendAfter(append(b, "Job"...)) }

func (c ClusterSubmit) appendText(b []byte) []byte {
	return Submit(c).appendAfter(append(b, "Cluster"...))
}

func (s Submit) appendAfter(b []byte) []byte {
	b = appendLine(b, " submitted from host: ", s.Host)
	b = appendOptional(appendOptional(b, "    ", s.Notes), "    ", s.UserNotes)
	if len(s.Attributes) == 0 {
		return b
	}
	for i, p := range s.Attributes {
		b = append(b, [...]string{"    [ ", "; "}[min(i, 1)]...)
		b = appendClean(append(appendClean(b, p.Name), " = "...), p.Value)
	}
	return append(b, " ]\n"...)
}

func (e Execute) appendText(b []byte) []byte { return e.appendAfter(append(b, "Job"...)) }

func (e Execute) appendAfter(b []byte) []byte {
	b = appendLine(b, " executing on host: ", e.Host)
	return appendProperties(appendOptional(b, "\tSlotName: ", e.SlotName), e.Properties)
}

func appendProperties(b []byte, list []Property) []byte {
	for _, p := range list {
		b = appendLine(appendClean(append(b, '\t'), p.Name), " = ", p.Value)
	}
	return b
}

func (e Evicted) appendText(b []byte) []byte {
	b = append(b, "Job was evicted.\n"...)
	if e.Requeued {
		b = append(b, "\t(0) Job terminated and was requeued\n"...)
	} else {
		b = append(b, "\t(0) CPU times\n"...)
	}
	b = appendBytes(e.Usage.appendLines(b, "Run"), "Run", "Job", e.BytesSent, e.BytesReceived)
	if e.Requeued {
		b = appendExit(b, e.BySignal, e.Code, e.CoreFile)
	}
	return appendResources(appendOptional(b, "\t", e.Reason), e.Resources)
}

func (t Terminated) appendText(b []byte) []byte { return t.appendAfter(append(b, "Job"...), "Job") }

func (t Terminated) appendAfter(b []byte, who string) []byte {
	b = appendExit(append(b, " terminated.\n"...), t.BySignal, t.Code, t.CoreFile)
	b = t.TotalUsage.appendLines(t.RunUsage.appendLines(b, "Run"), "Total")
	b = appendBytes(b, "Run", who, t.RunBytesSent, t.RunBytesReceived)
	b = appendBytes(b, "Total", who, t.TotalBytesSent, t.TotalBytesReceived)
	b = appendResources(b, t.Resources)
	if t.Ended.IsZero() {
		return b
	}
	b = t.Ended.UTC().AppendFormat(append(b, "\n\tJob terminated of its own accord at "...), time.RFC3339)
	if t.BySignal {
		return appendNumber(b, " with signal ", int64(t.Code), ".\n")
	}
	return appendNumber(b, " with exit-code ", int64(t.Code), ".\n")
}

func (s ImageSize) appendText(b []byte) []byte {
	b = appendNumber(b, "Image size of job updated: ", s.ImageKB, "\n")
	if s.MemoryMB >= 0 {
		b = appendNumber(b, "\t", s.MemoryMB, "  -  MemoryUsage of job (MB)\n")
	}
	if s.ResidentKB >= 0 {
		b = appendNumber(b, "\t", s.ResidentKB, "  -  ResidentSetSize of job (KB)\n")
	}
	return b
}

func (s ShadowException) appendText(b []byte) []byte {
	return appendBytes(appendLine(b, "Shadow exception!\n\t", s.Message), "Run", "Job", s.BytesSent, s.BytesReceived)
}

func (a Aborted) appendText(b []byte) []byte {
	return appendOptional(append(b, "Job was aborted.\n"...), "\t", a.Reason)
}

func (h Held) appendText(b []byte) []byte {
	b = appendLine(b, "Job was held.\n\t", orUnspecified(h.Reason))
	return appendHoldCodes(b, h.Code, h.Subcode)
}

func appendHoldCodes(b []byte, code, subcode int) []byte {
	return appendNumber(appendNumber(b, "\tCode ", int64(code), ""), " Subcode ", int64(subcode), "\n")
}

func (r Released) appendText(b []byte) []byte {
	return appendOptional(append(b, "Job was released.\n"...), "\t", r.Reason)
}

func (d Disconnected) appendText(b []byte) []byte {
	b = appendLine(b, "Job disconnected, attempting to reconnect\n    ", orUnspecified(d.Reason))
	return appendLine(appendClean(append(b, "    Trying to reconnect to "...), d.StartdName), " ", d.StartdAddr)
}

func (r Reconnected) appendText(b []byte) []byte {
	b = appendLine(b, "Job reconnected to ", r.StartdName)
	return appendLine(appendLine(b, "    startd address: ", r.StartdAddr), "    starter address: ", r.StarterAddr)
}

func (r ReconnectFailed) appendText(b []byte) []byte {
	b = appendLine(b, "Job reconnection failed\n    ", orUnspecified(r.Reason))
	return append(appendClean(append(b, "    Can not reconnect to "...), r.StartdName), ", rescheduling job\n"...)
}

func (g Generic) appendText(b []byte) []byte { return appendLine(b, "", g.Info) }

func (s Suspended) appendText(b []byte) []byte {
	return appendNumber(b, "Job was suspended.\n\tNumber of processes actually suspended: ", int64(s.Processes), "\n")
}

func (Unsuspended) appendText(b []byte) []byte { return append(b, "Job was unsuspended.\n"...) }

func (p PostScript) appendText(b []byte) []byte {
	b = appendEnding(append(b, "POST Script terminated.\n"...), p.BySignal, p.Code)
	return appendOptional(b, "    DAG Node: ", p.Node)
}

func (r RemoteError) appendText(b []byte) []byte {
	kind := "Error from "
	if r.Warning {
		kind = "Message from "
	}
	b = appendClean(append(appendClean(append(b, kind...), r.Daemon), " on "...), r.Host)
	b = appendOptional(append(b, ":\n"...), "\t", r.Message)
	if r.Code == 0 {
		return b
	}
	return appendHoldCodes(b, r.Code, r.Subcode)
}

func (i Information) appendText(b []byte) []byte {
	b = append(b, "Job ad information event triggered.\n"...)
	for _, p := range i.Attributes {
		if p.Name == "" || p.Name[0] == '.' || isDigit(p.Name[0]) {
			b = append(b, '\t') // as for Other
		}
		b = appendLine(appendClean(b, p.Name), " = ", p.Value)
	}
	return b
}

func (c ClusterRemove) appendText(b []byte) []byte {
	b = appendNumber(b, "Cluster removed\n\tMaterialized ", int64(c.Jobs), " jobs")
	b = appendNumber(b, " from ", int64(c.Items), " items.\t")
	switch {
	case c.Completion < 0:
		b = appendNumber(b, "Error ", int64(c.Completion), "\n")
	case c.Completion == ClusterIncomplete:
		b = append(b, "Incomplete\n"...)
	case c.Completion == ClusterComplete:
		b = append(b, "Complete\n"...)
	default:
		b = append(b, "Paused\n"...)
	}
	return appendOptional(b, "\t", c.Notes)
}

func (f FactoryPaused) appendText(b []byte) []byte {
	b = append(b, "Job Materialization Paused\n"...)
	if f.Reason != "" || f.PauseCode != 0 {
		b = appendLine(b, "\t", f.Reason)
	}
	if f.PauseCode != 0 {
		b = appendNumber(b, "\tPauseCode ", int64(f.PauseCode), "\n")
	}
	if f.HoldCode != 0 {
		b = appendNumber(b, "\tHoldCode ", int64(f.HoldCode), "\n")
	}
	return b
}

func (f FactoryResumed) appendText(b []byte) []byte {
	return appendOptional(append(b, "Job Materialization Resumed\n"...), "\t", f.Reason)
}

func (o Other) appendText(b []byte) []byte {
	first, rest, _ := strings.Cut(o.Text, "\n")
	b = appendLine(b, "", first)
	for line := range strings.Lines(rest) {
		if strings.HasPrefix(line, endMark) || isDigit(line[0]) {
			b = append(b, '\t')
		}
		b = appendLine(b, "", strings.TrimSuffix(line, "\n"))
	}
	return b
}

// orUnspecified fills a line that HTCondor's readers insist on.
func orUnspecified(reason string) string {
	if strings.TrimSpace(reason) == "" {
		return noReason
	}
	return reason
}

func appendEnding(b []byte, bySignal bool, code int) []byte {
	if !bySignal {
		return appendNumber(b, "\t(1) Normal termination (return value ", int64(code), ")\n")
	}
	return appendNumber(b, "\t(0) Abnormal termination (signal ", int64(code), ")\n")
}

func appendExit(b []byte, bySignal bool, code int, coreFile string) []byte {
	if b = appendEnding(b, bySignal, code); !bySignal {
		return b
	}
	if coreFile == "" {
		return append(b, "\t(0) No core file\n"...)
	}
	return appendLine(b, "\t(1) Corefile in: ", coreFile)
}

// appendLines writes the job's usage, and then that of its shadow process, which is always none.
func (u Usage) appendLines(b []byte, span string) []byte {
	b = appendDuration(append(b, "\t\tUsr "...), u.User)
	b = appendDuration(append(b, ", Sys "...), u.System)
	b = append(append(b, "  -  "...), span...)
	b = append(b, " Remote Usage\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  "...)
	return append(append(b, span...), " Local Usage\n"...)
}

func appendDuration(b []byte, d time.Duration) []byte {
	seconds := int(max(d, 0) / time.Second)
	b = appendNumber(b, "", int64(seconds/86400), " ")
	b = append(appendPadded(b, seconds/3600%24, 2), ':')
	b = append(appendPadded(b, seconds/60%60, 2), ':')
	return appendPadded(b, seconds%60, 2)
}

func appendBytes(b []byte, span, who string, sent, received int64) []byte {
	b = appendLine(append(appendNumber(b, "\t", sent, "  -  "), span...), " Bytes Sent By ", who)
	return appendLine(append(appendNumber(b, "\t", received, "  -  "), span...), " Bytes Received By ", who)
}
