// Package mail decides which events a job's owner is written to about, and what a mailer is given for that.
//
//	mail.go      the decision, the addresses and the text, all pure
//	mailer.go    which program sends, and its arguments
//
// A message rests in the outbox as three parts: a line of addresses, a line of subject, and the body.
package mail

import (
	"cmp"
	"fmt"
	netmail "net/mail"
	"strings"
	"time"
	"unicode"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// An Office is a site's settings for mail.
type Office struct {
	host, domain, from, signature string
	sendmail, mail                string // the mailers to try, in this order
}

// Configure reads the settings.
func Configure(cfg *config.Config, uidDomain string) Office {
	o := Office{
		host: cfg.Get("FULL_HOSTNAME"), domain: cmp.Or(cfg.Get("EMAIL_DOMAIN"), uidDomain), from: cfg.Get("MAIL_FROM"),
		signature: cfg.Get("EMAIL_SIGNATURE"), sendmail: cfg.Get("SENDMAIL"), mail: cfg.Get("MAIL"),
	}
	if o.signature == "" {
		o.signature = "Questions about this pool go to " + cmp.Or(cfg.Get("CONDOR_SUPPORT_EMAIL"), cfg.Get("CONDOR_ADMIN"))
	}
	// A mailer that the site names is not passed over for one that merely happens to be installed.
	switch {
	case cfg.Configured("SENDMAIL"):
		o.mail = ""
	case cfg.Configured("MAIL"):
		o.sendmail = ""
	}
	return o
}

// The values of JobNotification.
const (
	never = iota
	always
	onCompletion
	onError
	onStart
)

var notification = classad.NameOf("JobNotification")

func wish(has job.Attributes) int64 {
	value, _ := classad.Env(has).Attr(notification).AsInt()
	return value
}

// Wanted reports whether a job asks for any mail.
func Wanted(has job.Attributes) bool { return wish(has) != never }

// news returns how the subject ends and what the body says, or no text if the job asks for no mail about the event.
func news(has job.Attributes, event eventlog.Event) (subject, text string) {
	if event.Proc < 0 || event.Body.Type() == eventlog.TypeSubmit {
		return "", ""
	}
	wish := wish(has)
	switch body := event.Body.(type) {
	case eventlog.Execute:
		if wish == onStart && has.Int("NumJobStarts") == 0 { // which does not count this start yet
			return " started", "has started on " + body.SlotName
		}
	case eventlog.Terminated:
		failed := body.BySignal || int64(body.Code) != has.Int("JobSuccessExitCode")
		if wish == always || wish == onCompletion || wish == onError && failed {
			return "", ending(has, event.Time, body)
		}
	case eventlog.Held:
		if (wish == always || wish == onError) && job.HoldCode(body.Code) != job.HoldByUser {
			return " put on hold", "is being put on hold.\n\n" + oneLine(body.Reason)
		}
	case eventlog.Aborted:
		if wish == always && !strings.Contains(body.Reason, "(by user ") {
			return " removed", "is being removed.\n\n" + oneLine(body.Reason)
		}
	}
	return "", ""
}

func ending(has job.Attributes, now time.Time, end eventlog.Terminated) string {
	var text strings.Builder
	if end.BySignal {
		fmt.Fprintf(&text, "died on signal %d\n\n", end.Code)
	} else {
		fmt.Fprintf(&text, "exited normally with status %d\n\n", end.Code)
	}
	row := func(label string, value any) { fmt.Fprintf(&text, "%-25s%v\n", label+":", value) }
	seconds := func(name string) time.Duration { return time.Duration(has.Int(name)) * time.Second }
	submitted := time.Unix(has.Int("QDate"), 0).In(now.Location())
	row("Submitted at", submitted.Format(time.ANSIC))
	row("Completed at", now.Format(time.ANSIC))
	row("Real Time", now.Sub(submitted).Truncate(time.Second))
	row("Last run", seconds("LastRemoteWallClockTime"))
	row("Remote User CPU Time", end.RunUsage.User.Truncate(time.Second))
	row("Remote System CPU Time", end.RunUsage.System.Truncate(time.Second))
	row("All runs", seconds("RemoteWallClockTime"))
	row("Peak memory (MB)", has.Int("MemoryUsage"))
	row("Bytes received by job", end.TotalBytesReceived)
	row("Bytes sent by job", end.TotalBytesSent)
	return strings.TrimSuffix(text.String(), "\n")
}

// Compose returns the message that an event calls for, or nil.
func (o Office) Compose(has job.Attributes, event eventlog.Event) []byte {
	subject, text := news(has, event)
	if text == "" {
		return nil
	}
	id := job.ID{Cluster: event.Cluster, Proc: event.Proc}
	to, refused := o.addresses(has.Text("NotifyUser"))
	if len(to) == 0 {
		to, _ = o.addresses(has.Text("Owner"))
	}
	b := fmt.Appendf(nil, "%s\n[Condor] Condor Job %v%s\n", strings.Join(to, " "), id, subject)
	b = fmt.Appendf(b, "Kuntur on %s sent this message by itself, and reads no replies.\n\nCondor job %v\n", o.host, id)
	b = fmt.Appendf(b, "\t%s\n", oneLine(has.Text("Cmd")+" "+cmp.Or(has.Text("Arguments"), has.Text("Args"))))
	if batch := has.Text("JobBatchName"); batch != "" {
		b = fmt.Appendf(b, "\tfrom batch %s\n", oneLine(batch))
	}
	b = fmt.Appendf(b, "\tsubmitted from directory %s\n%s\n\n", oneLine(has.Text("Iwd")), text)
	length := len(b)
	for name := range job.NamesIn(has.Text("EmailAttributes")) {
		if expr := has.My.Lookup(classad.NameOf(name)); expr != nil {
			b = fmt.Appendf(b, "%s\n", oneLine(name+" = "+expr.OldString()))
		}
	}
	if len(refused) > 0 {
		b = fmt.Appendf(b, "Left out of notify_user, as no plain address: %s\n", oneLine(strings.Join(refused, " ")))
	}
	if len(b) > length {
		b = append(b, '\n')
	}
	return fmt.Appendf(b, "%s\n", oneLine(o.signature))
}

// oneLine makes a user's text a line that no mailer acts on: mail takes one that starts with a tilde for a command,
// and a dot for the end.
func oneLine(text string) string {
	const longest = 900 // SMTP allows 998 bytes
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), longest)], "?")))
	if strings.HasPrefix(text, "~") || strings.HasPrefix(text, ".") {
		return " " + text
	}
	return text
}

// addresses splits a list. It refuses what a mailer could take for an option, a file, a pipe or another header.
func (o Office) addresses(list string) (plain, refused []string) {
	const longest = 4 << 10
	if named, err := netmail.ParseAddressList(list[:min(len(list), longest)]); err == nil {
		list = ""
		for _, one := range named {
			list += one.Address + ","
		}
	}
	for address := range job.NamesIn(list) {
		if !strings.Contains(address, "@") && o.domain != "" {
			address += "@" + o.domain
		}
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@._+-='", r)
		}
		if strings.ContainsFunc(address, odd) || strings.ContainsAny(address[:1], "@.+-='") || strings.Count(address, "@") > 1 {
			refused = append(refused, address)
		} else {
			plain = append(plain, address)
		}
	}
	return plain, refused
}
