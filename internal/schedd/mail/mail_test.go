package mail

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job"
)

func jobWith(wish int64) *classad.Ad {
	ad := classad.NewAd()
	ad.SetValue("Owner", classad.String("ann"))
	ad.SetValue("JobNotification", classad.Int(wish))
	return ad
}

func TestWhoHearsOfWhat(t *testing.T) {
	for _, c := range []struct {
		body      eventlog.Body
		attribute string // is set to 1
		want      []int64
	}{
		{eventlog.Terminated{}, "", []int64{always, onCompletion}},
		{eventlog.Terminated{Code: 1}, "", []int64{always, onCompletion, onError}},
		{eventlog.Terminated{Code: 1}, "JobSuccessExitCode", []int64{always, onCompletion}},
		{eventlog.Terminated{Code: 1, BySignal: true}, "JobSuccessExitCode", []int64{always, onCompletion, onError}},
		{eventlog.Held{Code: 3}, "", []int64{always, onError}},
		{eventlog.Held{Code: 1}, "", nil},
		{eventlog.Aborted{Reason: "The job attribute PeriodicRemove expression"}, "", []int64{always}},
		{eventlog.Aborted{Reason: "via condor_rm (by user ann)"}, "", nil},
		{eventlog.Execute{}, "", []int64{onStart}},
		{eventlog.Execute{}, "NumJobStarts", nil},
		{eventlog.Evicted{Requeued: true, Code: 1}, "", nil},
	} {
		var got []int64
		for wish := range int64(onStart + 1) {
			ad := jobWith(wish)
			if ad.SetValue(c.attribute, classad.Int(1)); (Office{}).Compose(job.Of(ad), eventlog.Event{Body: c.body}) != nil {
				got = append(got, wish)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v with %q: got %v, want %v", c.body, c.attribute, got, c.want)
		}
	}
}

func TestAddresses(t *testing.T) {
	for list, want := range map[string]string{
		"bob, o'neil+x@b.test  josé":      "bob@lab.test o'neil+x@b.test josé@lab.test",
		"Bob Roe <bob@b.test>, c@d.test":  "bob@b.test c@d.test",
		"-oQ/tmp |sh /etc/x ./x +f a@b@c": "ann@lab.test",
		"a@b.test\nBcc:c@d.test":          "a@b.test",
		"":                                "ann@lab.test",
	} {
		ad := jobWith(always)
		ad.SetValue("NotifyUser", classad.String(list))
		message := Office{domain: "lab.test"}.Compose(job.Of(ad), eventlog.Event{Body: eventlog.Terminated{}})
		if got, _, _ := strings.Cut(string(message), "\n"); got != want {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
}

func TestAUsersTextStaysText(t *testing.T) {
	program, err := os.Executable() // only named, never run
	if err != nil {
		t.Fatal(err)
	}
	pieces := []string{"\n", "\r", "\x00", "\u0085", "~!sh", ".", "-f", "|", "/", " ", ",", "a", "@", "Bcc:", "<", ">", `"`, "\xff"}
	hostile := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(s []string) string { return strings.Join(s, "") })
	address := regexp.MustCompile(`^\pL[-.\pL]*@[-.\pL]*$`)
	rapid.Check(t, func(t *rapid.T) {
		ad := jobWith(always)
		for _, name := range []string{"NotifyUser", "Cmd", "Arguments", "Iwd", "JobBatchName", "Note"} {
			ad.SetValue(name, classad.String(hostile.Draw(t, name)))
		}
		ad.SetValue("EmailAttributes", classad.String("Note"))
		office := Office{domain: "lab.test", mail: program}
		message := office.Compose(job.Of(ad), eventlog.Event{Body: eventlog.Held{Reason: hostile.Draw(t, "reason")}})
		run, err := office.Posting(account.Account{}, message)
		if err != nil || run.Argv[2] != "[Condor] Condor Job 0.0 put on hold" || !strings.Contains(string(run.Input), "\nNote = ") {
			t.Fatalf("got %v, %v", run, err)
		}
		if slices.ContainsFunc(run.Argv[3:], func(word string) bool { return !address.MatchString(word) }) {
			t.Fatalf("the arguments are %q", run.Argv)
		}
		for line := range strings.Lines(string(run.Input)) {
			if line[0] == '~' || line[0] == '.' || strings.ContainsAny(line, "\r\x00") {
				t.Fatalf("a line is %q", line)
			}
		}
	})
}
