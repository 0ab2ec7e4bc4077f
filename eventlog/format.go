package eventlog

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Format is a way of writing events. The zero Format is that of [Event.Append]: text, with ISO dates in whole seconds.
type Format struct {
	ads                    classad.Format // XML or JSON, or Auto for text
	noYear, utc, subSecond bool
}

// ParseFormat reads the keywords of HTCondor's EVENT_LOG_FORMAT_OPTIONS, in any letter case, between commas or blanks:
// XML, JSON, ISO_DATE, UTC, SUB_SECOND, and LEGACY for none of the last three. A ! before one turns it off,
// and a later one overrides an earlier.
func ParseFormat(options string) (Format, error) {
	var f Format
	for option := range strings.FieldsSeq(strings.ReplaceAll(options, ",", " ")) {
		word, off := strings.CutPrefix(strings.ToUpper(option), "!")
		switch word {
		case "XML":
			f.choose(classad.XML, !off)
		case "JSON":
			f.choose(classad.JSON, !off)
		case "ISO_DATE":
			f.noYear = off
		case "UTC":
			f.utc = !off
		case "SUB_SECOND":
			f.subSecond = !off
		case "LEGACY":
			f.noYear, f.utc, f.subSecond = !off, f.utc && off, f.subSecond && off
		default:
			return Format{}, fmt.Errorf("%q is not one of XML, JSON, ISO_DATE, UTC, SUB_SECOND and LEGACY", option)
		}
	}
	return f, nil
}

func (f *Format) choose(ads classad.Format, on bool) {
	if on {
		f.ads = ads
	} else if f.ads == ads {
		f.ads = classad.Auto
	}
}

// Append appends an event to b, through the line that ends it. Its Body must not be nil.
func (f Format) Append(b []byte, e Event) []byte {
	if f.ads != classad.Auto {
		return f.appendAd(b, f.ad(e))
	}
	return append(e.Body.appendText(f.appendStart(b, e)), endMark+"\n"...)
}

// AppendRaw is [Format.Append] for an event that was read. From text to text, and from an ad to an ad, it also keeps
// what the event's body has no field for.
func (f Format) AppendRaw(b []byte, raw Raw) []byte {
	e := raw.Event()
	e.Time = e.Time.Local()
	switch {
	case f.ads == classad.Auto && raw.ad == nil:
		return append(append(f.appendStart(b, e), raw.Text()...), endMark+"\n"...)
	case f.ads != classad.Auto && raw.ad != nil:
		ad := fields{raw.ad.Clone()}
		ad.text("EventTime", f.adTime(e.Time))
		return f.appendAd(b, ad.Ad)
	}
	return f.Append(b, e)
}

// appendStart writes "005 (012.003.000) DATE TIME ".
func (f Format) appendStart(b []byte, e Event) []byte {
	b = append(appendPadded(b, int(e.Body.Type()), 3), " ("...)
	b = append(appendPadded(b, e.Cluster, 3), '.')
	b = append(appendPadded(b, e.Proc, 3), '.')
	b = append(appendPadded(b, e.Subproc, 3), ") "...)
	t := e.Time
	if f.utc {
		t = t.UTC()
	}
	if start := len(b); f.noYear {
		b = t.AppendFormat(b, "01/02 15:04:05")
	} else {
		// RFC 3339 has a fast path in package time that other layouts lack.
		b = t.AppendFormat(b, time.RFC3339)[:start+len(time.DateTime)]
		b[start+len(time.DateOnly)] = ' '
	}
	if f.subSecond {
		b = appendPadded(append(b, '.'), t.Nanosecond()/1e6, 3)
	}
	if f.utc {
		b = append(b, 'Z')
	}
	return append(b, ' ')
}

// adTime returns an EventTime, which has its year and any milliseconds whatever the options.
func (f Format) adTime(t time.Time) string {
	layout := "2006-01-02T15:04:05"
	if t.Nanosecond() >= 1e6 {
		layout += ".000"
	}
	if f.utc {
		return t.UTC().Format(layout) + "Z"
	}
	return t.Format(layout)
}

// appendAd writes an ad without what would open a file of them, since a log is never closed.
func (f Format) appendAd(b []byte, ad *classad.Ad) []byte {
	var text bytes.Buffer
	_ = classad.NewWriter(&text, f.ads).Write(ad) // a buffer takes anything
	start := jsonStart
	if f.ads == classad.XML {
		start = xmlStart
	}
	_, rest, _ := bytes.Cut(text.Bytes(), []byte(start))
	return append(append(b, start...), rest...)
}
