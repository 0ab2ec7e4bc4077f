package registry

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

func TestABackupDoesNotReopenTheTokenOfAPilotThatHasEnded(t *testing.T) {
	now, pilot := time.Unix(1_800_000_000, 0), Applicant{Secret: "secret of p", Name: "p"}
	backup := invitePilot(t, Registry{}, now, "p")
	latest, _, err := backup.Join(now, Site{}, pilot, "first")
	if err != nil {
		t.Fatal(err)
	}
	mended := backup.Restore(latest.Dismiss("f", []string{"p"}, true).Lost(backup, now))
	if _, _, err := mended.Join(now, Site{}, pilot, "second"); err == nil {
		t.Error("its token can be used again")
	}
}

func TestAnyBackupGetsItsRevocationsBack(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for seed := range uint64(50) {
		random, history := rand.New(rand.NewPCG(seed, 0)), []Registry{{}}
		for step := range 40 {
			r, secret, some := history[step], fmt.Sprint("s", step), fmt.Sprint(random.IntN(step+1))
			switch random.IntN(5) { // what is refused leaves it as it was
			case 0, 1:
				r, _ = r.Invite(now, secret, Terms{Role: trust.Execute}, time.Hour, 2)
				r, _, _ = r.Join(now, Site{}, Applicant{Secret: secret, Name: fmt.Sprint("m", step)}, fmt.Sprint(step))
			case 2:
				r, _ = r.Withdraw("s" + some)
			default:
				r = r.Revoke(some)
			}
			history = append(history, r)
		}
		latest := history[len(history)-1]
		for step, backup := range history {
			if backup.Lost(latest, now) != nil {
				t.Fatalf("seed %d: step %d has something that a later one has lost", seed, step)
			}
			mended := backup.Restore(latest.Lost(backup, now))
			if !slices.Equal(slices.Sorted(slices.Values(mended.Revoked())), slices.Sorted(slices.Values(latest.Revoked()))) {
				t.Fatalf("seed %d: step %d is mended to revoke %v, not %v", seed, step, mended.Revoked(), latest.Revoked())
			}
			if len(mended.Machines) != len(latest.Machines) {
				t.Fatalf("seed %d: step %d is mended to have %d machines of %d", seed, step, len(mended.Machines), len(latest.Machines))
			}
			for _, i := range mended.Invitations {
				if i.Uses > 0 && latest.Invitations[latest.find(i.Hash)].Uses == 0 {
					t.Fatalf("seed %d: step %d is mended with a spent invitation open", seed, step)
				}
			}
		}
	}
}
