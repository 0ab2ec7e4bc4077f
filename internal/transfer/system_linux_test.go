package transfer

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestManyOutputsLandInADirectoryThatCannotBeRead(t *testing.T) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]); err != nil {
		t.Fatal("give up root's right to read anything:", err)
	}
	dropBox := t.TempDir()
	landing, err := NewLanding(&wire.TransferPlan{Iwd: dropBox}), os.Chmod(dropBox, 0o300)
	for i := range manyFiles {
		err = errors.Join(err, landing.Put(t.Context(), Entry{Item: fmt.Sprint("out", i), Mode: 0o644, Size: 1}, strings.NewReader("x")))
	}
	if err := errors.Join(landing.Finish(t.Context(), err), os.Chmod(dropBox, 0o700)); err != nil {
		t.Error(err)
	}
}
