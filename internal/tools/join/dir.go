package join

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

// checkPrivate refuses, for root, a directory in which someone else could change the configuration.
func checkPrivate(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && os.Getuid() == 0 && (account.Owner(info) != 0 || info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0) {
		return fmt.Errorf("other users can write in %s, and so could make root do anything; choose another --dir", dir)
	}
	return nil
}

// isAnotherPools reports whether a directory that has joined no pool is in use all the same. Knobs that were
// written down ahead of joining do not count, and nor does what a join that broke off has left.
func isAnotherPools(dir string) bool {
	if _, err := os.Stat(layout.Dirs{Spool: filepath.Join(dir, "spool")}.Queue()); err == nil {
		return true
	}
	text, _ := source.ReadFile(filepath.Join(dir, "condor_config")) // there need be none
	return strings.Contains(strings.ToUpper(text), "LOCAL_DIR")
}

// runsPrograms is false for a file system that is mounted noexec.
func runsPrograms(dir string) bool {
	probe := filepath.Join(dir, "spool", "probe")
	defer os.Remove(probe)
	if os.WriteFile(probe, nil, 0o700) != nil {
		return true // whatever is wrong, it is something else
	}
	_, err := exec.LookPath(probe)
	return !errors.Is(err, fs.ErrPermission)
}
