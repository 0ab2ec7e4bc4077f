package testpool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Stock returns the directory of HTCondor's own tools, and of a Python with its bindings and the other clients, as .ci/run installs them.
// They cannot be on PATH, where Kuntur's commands have the same names. KUNTUR_TEST_CLIENTS names another installation.
func Stock(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(cmp.Or(os.Getenv("KUNTUR_TEST_CLIENTS"), "/opt/kuntur-ci-clients"), "bin")
	Need(t, filepath.Join(dir, "condor_q"), filepath.Join(dir, "python"))
	return dir
}

// stock starts a pool from a configuration file that HTCondor's tools can read too. They refuse to submit as root.
func (s script) stock(settings []string) error {
	config := filepath.Join(s.Dir, "condor_config")
	lines := append([]string{
		"LOCAL_DIR = " + filepath.Join(s.Dir, ".pool"), "SPOOL = $(LOCAL_DIR)/spool", "LOG = $(LOCAL_DIR)/log", "NUM_CPUS = 4", "MEMORY = 8192",
		"NETWORK_INTERFACE = 127.0.0.1", "CONDOR_HOST = 127.0.0.1", "COLLECTOR_HOST = 127.0.0.1:0", "UID_DOMAIN = pool.test", "FILESYSTEM_DOMAIN = pool.test",
	}, settings...)
	s.ts.Setenv("CONDOR_CONFIG", config)
	if err := cmp.Or(os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o644), s.offerStock(nil)); err != nil {
		return err
	}
	return s.ts.Exec("kuntur", "up")
}

func (s script) offerStock([]string) error {
	tools, standIns := Stock(s.t), filepath.Join(s.Dir, ".stock")
	err := errors.Join(s.configure(nil), os.Mkdir(standIns, 0o755))
	names, _ := filepath.Glob(filepath.Join(tools, "condor_*")) // the pattern is well formed
	for _, program := range append(names, filepath.Join(tools, "python"), filepath.Join(tools, "makeflow")) {
		err = errors.Join(err, writeProgram(filepath.Join(standIns, filepath.Base(program)), standIn(program)))
	}
	s.ts.Setenv("STOCK", standIns)
	return errors.Join(err, s.dropRoot(nil))
}

// standIn returns a script that runs a program, as an ordinary user if it is started by root.
func standIn(program string) string {
	return fmt.Sprintf("#!/bin/sh\n[ \"$(id -u)\" = 0 ] && exec setpriv --reuid %d --regid %[1]d --clear-groups '%s' \"$@\"\nexec '%[2]s' \"$@\"\n", nobody, program)
}
