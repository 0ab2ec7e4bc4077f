package generic

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

var epoch = time.Unix(1000, 0)

func batch(t *testing.T, owner string, from, to, padding int) (ads []*Ad) {
	t.Helper()
	for i := from; i < to; i++ {
		ad, err := Read(epoch, owner, job.Packed(fmt.Sprintf("Name = \"n%d\"\nPadding = %q\n", i, strings.Repeat("x", padding))), time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		ads = append(ads, ad)
	}
	return ads
}

func TestLimitsAreEachUsersOwn(t *testing.T) {
	var s Store
	for _, step := range []struct {
		what              string
		owner             string
		from, to, padding int
		after             time.Duration
		refusal           string
		held              int
	}{
		{"up to the limit", "ana", 0, MaxUserAds, 0, 0, "", MaxUserAds},
		{"past it", "ana", MaxUserAds - 1, MaxUserAds + 1, 0, 0, "at most", MaxUserAds},
		{"a replacement at the limit", "ana", 0, 1, 0, 0, "", MaxUserAds},
		{"another user's name", "bo", -1, 1, 0, 0, "that of ana", MaxUserAds},
		{"too many bytes", "bo", -40, 0, MaxAdBytes - 100, 0, "at most", MaxUserAds},
		{"another user", "bo", -1, 0, 0, 0, "", MaxUserAds + 1},
		{"a name whose ad has expired", "bo", 0, 1, 0, time.Minute, "", 1},
	} {
		err := s.Put(epoch.Add(step.after), batch(t, step.owner, step.from, step.to, step.padding))
		if held := len(s.ads); held != step.held || (err == nil) != (step.refusal == "") || !strings.Contains(fmt.Sprint(err), step.refusal) {
			t.Errorf("%s: %v, with %d ads; want %q, with %d", step.what, err, held, step.refusal, step.held)
		}
	}
}

func TestAQueryByNameLooksOnlyAtThatName(t *testing.T) {
	index := IndexOf(batch(t, "ana", 0, 100, 0))
	for text, want := range map[job.Packed][2]int{
		"Name = \"N7\"\n":                        {1, 1},
		"Name = \"n7\"\nTargetType = \"Tape\"\n": {1, 0},
		"Requirements = size(Name) == 2\n":       {100, 10},
	} {
		query, err := ReadQuery(text)
		got := [2]int{len(index.Candidates(query))}
		for _, ad := range index.Candidates(query) {
			if query.Picks(ad) {
				got[1]++
			}
		}
		if got != want {
			t.Errorf("%q looks at and picks %v, want %v: %v", text, got, want, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Name = \"a\"\nMyType = time() > 1000 ? \"Machine\" : \"Tape\"\n")
	f.Add("Name = \"a\"\nmytype = \"Tape\"\nMYTYPE = \"Scheduler\"\nClassAdLifetime = 9223372036854775807\n")
	f.Add("Name = 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		ad, err := Read(epoch, "ana", job.Packed(text), time.Minute)
		if err != nil {
			return
		}
		later, err := ad.Packed.Unpack(nil)
		if has := job.Of(later); err != nil || isReserved(has.Text("MyType")) || has.Text("AuthenticatedIdentity") != "ana" || ad.expires.Before(epoch) {
			t.Errorf("%q is kept as %q until %v: %v", text, ad.Packed, ad.expires, err)
		}
	})
}
