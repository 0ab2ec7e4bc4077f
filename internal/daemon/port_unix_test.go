//go:build unix

package daemon

import (
	"os"
	"testing"
)

func TestAnAddressFileOutlastsAFailedWrite(t *testing.T) {
	p := &Port{env: surveyed(t)}
	if err := p.env.Dirs.Create(false); err != nil {
		t.Fatal(err)
	}
	p.publish([]string{"127.0.0.1:1234"})
	path := p.env.Dirs.AddressFile(p.env.name)
	if err := os.Symlink("nowhere/file", path+".new"); err != nil { // so that writing fails and renaming does not, as on a full disk
		t.Fatal(err)
	}
	p.publish([]string{"127.0.0.1:1234"})
	if got := p.lastNumber(); got != 1234 {
		t.Errorf("the file has the port %d", got)
	}
}
