// Package rig runs throwaway pools of the real binary, and looks at their processes. Tests reach it through testpool,
// and benchmarks use it directly. Pools can be run on Linux only.
//
//	install.go   building or copying the program
//	pool.go      starting a pool, joining workers to it and removing it
//	members.go   finding, killing and stopping a pool's processes
//	usage.go     their memory and processor time
package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/version"
)

// Install puts a copy of a binary, and its links, where every user can run them. With no binary, it builds one from
// the checkout that holds the working directory, with the flags.
func Install(dir, binary string, buildFlags ...string) error {
	if err := cmp.Or(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	installed := filepath.Join(dir, "kuntur"+version.ExeSuffix())
	obtain := exec.Command("cp", "--", binary, installed) // had this process written it, a fork could make it "text file busy"
	if binary == "" {
		obtain = exec.Command("go", "build", "-o", installed)
		obtain.Args = append(append(obtain.Args, buildFlags...), "github.com/kuntur-htc/kuntur/cmd/kuntur")
	}
	if _, err := Output(obtain); err != nil {
		return err
	}
	if err := os.Chmod(installed, 0o755); err != nil {
		return err
	}
	if _, err := Output(exec.Command(installed, "links", dir)); err != nil {
		return fmt.Errorf("%s is not a Kuntur that runs here: %w", cmp.Or(binary, installed), err)
	}
	return nil
}
