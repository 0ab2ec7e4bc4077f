package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestOnlyASelfTestThatCanBeLeftOutIsSaidToBe(t *testing.T) {
	for test, want := range map[string]bool{"Podman": true, "SIF": false} {
		slot := classad.NewAd()
		slot.SetValue(test+"OfflineReason", classad.String("it broke"))
		said := fmt.Sprint(Runtimes([]*classad.Ad{slot}).Problems)
		if !strings.Contains(said, "it broke") || strings.Contains(said, "STARTD_SELF_TESTS") != want {
			t.Errorf("%s: %s", test, said)
		}
	}
}
