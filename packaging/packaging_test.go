package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func checkoutWith(mode fs.FileMode, changed time.Time, leftovers ...string) fstest.MapFS {
	checkout := fstest.MapFS{}
	for _, name := range append(leftovers, "README.md", "docs/a.md", "examples/x/x.sub", "examples/x/x.sh") {
		checkout[name] = &fstest.MapFile{Data: []byte(name), Mode: mode, ModTime: changed}
	}
	checkout["examples/x/x.sh"].Data = []byte("#!/bin/sh\n")
	return checkout
}

func TestArchivesDependOnlyOnTheSources(t *testing.T) {
	pack := func(checkout fs.FS, extras ...file) [][]byte {
		manual := must(readManual(checkout))
		return [][]byte{zipOf(manual), gzipOf(tarOf(manual, "")), debian{arch: "arm64", manual: manual, extras: extras}.bytes()}
	}
	a, b := plain("usr/share/a", nil), plain("usr/share/b", nil)
	clean := pack(checkoutWith(0o644, time.Time{}), a, b)
	used := pack(checkoutWith(0o700, time.Now(), "examples/x/x.out", "examples/x/x.dag.rescue001", "examples/x/work/q1.csv"), b, a)
	if !slices.EqualFunc(clean, used, bytes.Equal) {
		t.Error("a checkout's modes, times or leftovers change its archives")
	}
	archive := must(zip.NewReader(bytes.NewReader(clean[0]), int64(len(clean[0]))))
	if script := must(fs.Stat(archive, "examples/x/x.sh")); script.Mode() != 0o755 || len(archive.File) != 4 {
		t.Errorf("the zip has %d files, and its script the mode %v", len(archive.File), script.Mode())
	}
}

func TestMistakesAreRefusedBeforeAnyBuild(t *testing.T) {
	for want, r := range map[string]*release{
		`no target "linux/x86"`: {checkout: "..", targets: []string{"linux/amd64", "linux/x86"}},
		"root of the checkout":  {checkout: ".", targets: allTargets},
	} {
		if err := r.make(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
