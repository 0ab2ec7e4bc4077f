package scratch

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheAdviceToSpreadLastsForOneDirectory(t *testing.T) {
	parent, err := os.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Close()
	advised := func() bool {
		flags, _ := unix.IoctlGetUint32(int(parent.Fd()), unix.FS_IOC_GETFLAGS)
		return flags&topDir != 0
	}
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(parent.Fd()), &system); err != nil {
		t.Fatal(err)
	}
	var during []bool
	err = Elsewhere(parent.Name(), func() error { during = append(during, advised()); return nil })
	if err != nil || len(during) != 1 || advised() || !during[0] && system.Type == unix.EXT4_SUPER_MAGIC {
		t.Errorf("advised during each call: %v; afterwards: %v; error: %v", during, advised(), err)
	}
}
