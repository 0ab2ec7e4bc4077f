package eventlog

import (
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// Event decodes the whole event. Lines that the body has no field for are left out; [Raw.Text] has them all.
// A time without a zone is local, one without a year lies in the twelve months up to tomorrow,
// and one that cannot be read is zero.
func (r Raw) Event() Event {
	return Event{Cluster: r.Cluster, Proc: r.Proc, Subproc: r.Subproc, Time: decodeTime(string(r.stamp), time.Now()), Body: r.body()}
}

func (r Raw) body() Body {
	if r.ad != nil {
		return values{r.ad}.body(r.Type)
	}
	text := r.Text()
	if body, ok := decodeBody(r.Type, text); ok {
		return body
	}
	return Other{Number: r.Type, Text: text}
}

// Text returns all that follows the event's time, with "\n" after each line. For XML and JSON it is the text of the body.
func (r Raw) Text() string {
	if r.ad != nil {
		return string(r.body().appendText(nil))
	}
	return strings.ReplaceAll(string(r.text), "\r\n", "\n")
}

func decodeTime(stamp string, now time.Time) time.Time {
	stamp = strings.Replace(stamp, "T", " ", 1)
	for _, layout := range [...]string{time.DateTime, "01/02/06 15:04:05", "01/02 15:04:05"} {
		for _, zone := range [...]string{"", "Z07:00"} {
			t, err := time.ParseInLocation(layout+zone, stamp, now.Location())
			if err == nil && t.Year() == 0 {
				return latestYear(t, now.AddDate(0, 0, 1))
			}
			if err == nil {
				return t
			}
		}
	}
	return time.Time{}
}

// latestYear moves t to the last year in which its date exists and is not after limit.
func latestYear(t, limit time.Time) time.Time {
	for year := limit.Year(); ; year-- {
		if moved := t.AddDate(year, 0, 0); moved.Day() == t.Day() && !moved.After(limit) {
			return moved
		}
	}
}

func decodeBody(kind Type, text string) (Body, bool) {
	l := lines(strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
	switch kind {
	case TypeSubmit:
		return l.submit("Job")
	case TypeExecute:
		return l.execute()
	case TypeEvicted:
		return l.evicted()
	case TypeTerminated:
		return l.terminated()
	case TypeNodeExecute:
		return l.nodeExecute()
	case TypeNodeTerminated:
		return l.nodeTerminated()
	case TypeImageSize:
		s := ImageSize{MemoryMB: -1, ResidentKB: -1}
		ok := l.scan("Image size of job updated: %d", &s.ImageKB)
		l.count("MemoryUsage of job (MB)", &s.MemoryMB)
		l.count("ResidentSetSize of job (KB)", &s.ResidentKB)
		return s, ok
	case TypeShadowException:
		_, ok := l.take("Shadow exception!")
		s := ShadowException{Message: l.next()}
		l.bytes("Run", &s.BytesSent, &s.BytesReceived)
		return s, ok
	case TypeAborted:
		_, ok := l.take("Job was aborted")
		return Aborted{Reason: l.next()}, ok
	case TypeHeld:
		_, ok := l.take("Job was held")
		h := Held{Reason: l.reason()}
		l.scan("Code %d Subcode %d", &h.Code, &h.Subcode)
		return h, ok
	case TypeReleased:
		_, ok := l.take("Job was released")
		return Released{Reason: l.next()}, ok
	case TypeDisconnected, TypeReconnected, TypeReconnectFailed:
		return l.connection(kind)
	case TypeGridResourceUp, TypeGridResourceDown, TypeGridSubmit:
		return l.grid(kind)
	case TypeGeneric:
		return Generic{Info: l.next()}, true
	case TypeSuspended:
		var s Suspended
		_, ok := l.take("Job was suspended")
		l.scan("Number of processes actually suspended: %d", &s.Processes)
		return s, ok
	case TypeUnsuspended:
		_, ok := l.take("Job was unsuspended")
		return Unsuspended{}, ok
	case TypePostScript:
		l.next()
		bySignal, code, _, ok := l.exit()
		node, _ := l.take("DAG Node:")
		return PostScript{Node: node, BySignal: bySignal, Code: code}, ok
	case TypeRemoteError:
		return l.remoteError()
	case TypeInformation:
		_, ok := l.take("Job ad information event triggered")
		return Information{Attributes: l.properties()}, ok
	case TypeClusterSubmit:
		s, ok := l.submit("Cluster")
		return ClusterSubmit(s), ok
	case TypeClusterRemove:
		return l.clusterRemove()
	case TypeFactoryPaused:
		return l.factoryPaused()
	case TypeFactoryResumed:
		_, ok := l.take("Job Materialization Resumed")
		return FactoryResumed{Reason: l.next()}, ok
	}
	return nil, false
}

func (l *lines) reason() string {
	if reason := l.next(); reason != noReason {
		return reason
	}
	return ""
}

// count takes a line such as "12  -  label".
func (l *lines) count(label string, target *int64) {
	number, _ := strings.CutSuffix(l.peek(), "  -  "+label)
	if n, err := strconv.ParseInt(number, 10, 64); err == nil {
		*target = n
		l.next()
	}
}

func (l *lines) bytes(span string, sent, received *int64) {
	l.count(span+" Bytes Sent By Job", sent)
	l.count(span+" Bytes Received By Job", received)
}

// usage takes the job's line and its shadow's.
func (l *lines) usage() Usage {
	var u, s [4]time.Duration
	l.scan("Usr %d %d:%d:%d, Sys %d %d:%d:%d", &u[0], &u[1], &u[2], &u[3], &s[0], &s[1], &s[2], &s[3])
	l.take("Usr ")
	sum := func(d [4]time.Duration) time.Duration {
		return (d[0]*24+d[1])*time.Hour + d[2]*time.Minute + d[3]*time.Second
	}
	return Usage{User: sum(u), System: sum(s)}
}

func (l *lines) exit() (bySignal bool, code int, coreFile string, ok bool) {
	if l.scan("(1) Normal termination (return value %d)", &code) {
		return false, code, "", true
	}
	ok = l.scan("(0) Abnormal termination (signal %d)", &code)
	l.take("(0) No core file")
	coreFile, _ = l.take("(1) Corefile in:")
	return ok, code, coreFile, ok
}

func (l *lines) submit(what string) (Submit, bool) {
	host, ok := l.take(what + " submitted from host:")
	s := Submit{Host: host}
	if last := len(*l) - 1; last >= 0 && strings.HasPrefix((*l)[last], "    [ ") {
		if ad, err := classad.ParseOld((*l)[last]); err == nil {
			notes, _ := classad.Eval(ad, nil).AsAd()
			s.Attributes, *l = propertiesOf(notes), (*l)[:last]
		}
	}
	s.Notes, s.UserNotes = l.next(), l.next()
	return s, ok
}

func (l *lines) execute() (Execute, bool) {
	host, ok := l.take("Job executing on host:")
	e := Execute{Host: host}
	e.SlotName, _ = l.take("SlotName:")
	e.Properties = l.properties()
	return e, ok
}

func (l *lines) properties() (list []Property) {
	for len(*l) > 0 {
		if name, value, found := strings.Cut(l.next(), " = "); found {
			list = append(list, Property{name, value})
		}
	}
	return list
}

func (l *lines) evicted() (Body, bool) {
	_, ok := l.take("Job was evicted")
	e := Evicted{Requeued: strings.HasSuffix(l.next(), "requeued"), Usage: l.usage()}
	l.bytes("Run", &e.BytesSent, &e.BytesReceived)
	if e.Requeued {
		e.BySignal, e.Code, e.CoreFile, _ = l.exit()
	}
	if !strings.HasPrefix(l.peek(), resourcesTitle) {
		e.Reason = strings.TrimPrefix(l.next(), "Reason: ")
	}
	e.Resources = l.resources()
	return e, ok
}

func (l *lines) terminated() (Terminated, bool) {
	var t Terminated
	var ok bool
	l.next()
	t.BySignal, t.Code, t.CoreFile, ok = l.exit()
	t.RunUsage, t.TotalUsage = l.usage(), l.usage()
	l.bytes("Run", &t.RunBytesSent, &t.RunBytesReceived)
	l.bytes("Total", &t.TotalBytesSent, &t.TotalBytesReceived)
	t.Resources = l.resources()
	for len(*l) > 0 {
		if rest, found := strings.CutPrefix(l.next(), "Job terminated of its own accord at "); found {
			stamp, _, _ := strings.Cut(rest, " ")
			t.Ended, _ = time.Parse(time.RFC3339, strings.TrimSuffix(stamp, "."))
		}
	}
	return t, ok
}

func (l *lines) connection(kind Type) (Body, bool) {
	if kind == TypeReconnected {
		name, ok := l.take("Job reconnected to")
		startd, _ := l.take("startd address:")
		starter, _ := l.take("starter address:")
		return Reconnected{StartdName: name, StartdAddr: startd, StarterAddr: starter}, ok
	}
	l.next()
	reason := l.reason()
	if kind == TypeReconnectFailed {
		rest, ok := l.take("Can not reconnect to")
		return ReconnectFailed{Reason: reason, StartdName: strings.TrimSuffix(rest, ", rescheduling job")}, ok
	}
	rest, ok := l.take("Trying to reconnect to")
	name, address, _ := strings.Cut(rest, " ")
	return Disconnected{Reason: reason, StartdName: name, StartdAddr: address}, ok
}

func (l *lines) remoteError() (Body, bool) {
	kind, rest, _ := strings.Cut(l.next(), " from ")
	daemon, host, ok := strings.Cut(strings.TrimSuffix(rest, ":"), " on ")
	r := RemoteError{Daemon: daemon, Host: host, Warning: kind != "Error"}
	var message []string
	for len(*l) > 1 || len(*l) == 1 && !l.scan("Code %d Subcode %d", &r.Code, &r.Subcode) {
		message = append(message, l.next())
	}
	r.Message = strings.Join(message, "\n")
	return r, ok
}

func (l *lines) clusterRemove() (Body, bool) {
	var c ClusterRemove
	_, ok := l.take("Cluster removed")
	_, completion, _ := strings.Cut(l.peek(), "items.\t")
	l.scan("Materialized %d jobs from %d items.", &c.Jobs, &c.Items)
	switch completion {
	case "Complete":
		c.Completion = ClusterComplete
	case "Paused":
		c.Completion = ClusterPaused
	default:
		(&lines{completion}).scan("Error %d", &c.Completion)
	}
	c.Notes = l.next()
	return c, ok
}

func (l *lines) factoryPaused() (Body, bool) {
	var f FactoryPaused
	_, ok := l.take("Job Materialization Paused")
	if len(*l) > 1 || !l.scan("HoldCode %d", &f.HoldCode) {
		f.Reason = l.next()
	}
	l.scan("PauseCode %d", &f.PauseCode)
	l.scan("HoldCode %d", &f.HoldCode)
	return f, ok
}
