package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kuntur-htc/kuntur/internal/doctor"
)

func TestADirectoryThatHangsIsAFinding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mended := make(chan struct{})
		defer close(mended)
		all := surveyed([]doctor.Place{{Path: "/hung"}, {Path: "/sound"}}, func(place *doctor.Place) {
			if place.Path == "/hung" {
				<-mended
			}
			place.Size = 1
		})
		if !strings.HasPrefix(all[0].Fault, "/hung has not responded") || all[1].Fault != "" || all[1].Size != 1 {
			t.Errorf("got %+v", all)
		}
	})
}

func TestAKeyInAClosedDirectoryIsNotExposed(t *testing.T) {
	home := t.TempDir()
	open := filepath.Join(home, "open")
	if err := errors.Join(os.Chmod(home, 0o700), os.Mkdir(open, 0o755), os.WriteFile(filepath.Join(open, "key"), nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	if t.Chdir(open); exposed("key") {
		t.Error("the directories above a relative path were not looked at")
	}
}
