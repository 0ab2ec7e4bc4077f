// Package testpool gives tests the real binary, and throwaway pools run by it.
//
// A package's TestMain calls [Main]. A Go test then takes a pool from [New], and a script gets one from [Scripts].
// Either way the pool is personal, configured by the environment alone, and stopped when the test ends.
// For a shared pool, a test calls Isolated and then NewShared.
// A data race or a panic in any of its processes fails the test, and a failed test shows the daemons' logs.
//
//	binary.go         building the program
//	pool.go           a pool for a Go test
//	isolate_linux.go  a test in namespaces of its own, with its own accounts
//	shared_linux.go   a shared pool in such a test, its users and its workers
//	examples_linux.go a pool for a package's examples
//	wine.go           a pool, or a machine of one, that runs the Windows binary
//	stock.go          HTCondor's own clients
//	script.go         the commands that scripts have
//	processes.go      counting, killing and measuring a pool's processes
//	logs.go           reading event logs and daemons' logs
//	need.go           what a test needs of the machine
package testpool

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// binDir holds the binary and its links.
var binDir string

// builtVariable passes binDir to a test that is run again in namespaces.
const builtVariable = "KUNTUR_TEST_BUILT"

// Main builds the binary, runs the tests and removes it again. Call it from TestMain.
func Main(m interface{ Run() int }) {
	if binDir = os.Getenv(builtVariable); binDir != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "kuntur-bin")
	if err == nil {
		defer os.RemoveAll(dir)
		binDir = dir
		err = rig.Install(dir, "", fmt.Sprint("-race=", Racing()), "-ldflags=-s -w") // which halves the time to link
	}
	if err != nil {
		panic(err)
	}
	if m.Run(); wine.leave != nil {
		wine.leave()
	}
}

// dependOnSources has `go test` forget a cached pass when the binary's sources change. It does not see what the
// build reads, only what a running test does.
var dependOnSources = sync.OnceFunc(func() {
	module, _ := exec.Command("go", "env", "GOMOD").Output()
	_ = filepath.WalkDir(filepath.Dir(string(module)), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
})

// Racing reports whether the test binary has the race detector.
func Racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
