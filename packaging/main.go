// Packaging builds what a release consists of: an archive for each system, a Debian package for each Linux, and their
// checksums. Run it from the root of the checkout. The same sources and the same Go give the same bytes on any machine.
//
//	build.go     the binaries, and what they say about themselves
//	contents.go  the files that go with them
//	archive.go   tar and zip
//	deb.go       the Debian package, whose own files are in debian/
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/version"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// A release is one run of this program.
type release struct {
	checkout, out string
	targets       []string
	maintainer    string
	progress      io.Writer

	scratch string // holds the binaries
	sums    bytes.Buffer
}

const nobodyInParticular = "The Kuntur maintainers <maintainers@kuntur.invalid>"

func main() {
	r := release{checkout: ".", progress: os.Stdout}
	flag.StringVar(&r.out, "out", "dist", "the `directory` to write to")
	flag.StringVar(&r.maintainer, "maintainer", nobodyInParticular, "the `name and address` in the Debian packages")
	targets := flag.String("targets", strings.Join(allTargets, ","), "the `systems` to build for")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	r.targets = strings.Split(*targets, ",")
	if err := r.make(); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func (r *release) make() error {
	for _, target := range r.targets {
		if !slices.Contains(allTargets, target) {
			return fmt.Errorf("there is no target %q; choose among %s", target, strings.Join(allTargets, ", "))
		}
	}
	manual, err := readManual(os.DirFS(r.checkout))
	if err != nil {
		return fmt.Errorf("%w; run this from the root of the checkout", err)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "kuntur-packaging"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	for _, target := range allTargets {
		if slices.Contains(r.targets, target) {
			if err := r.pack(target, manual); err != nil {
				return fmt.Errorf("%s: %w", target, err)
			}
		}
	}
	return r.write("SHA256SUMS", r.sums.Bytes())
}

func (r *release) pack(target string, manual []file) error {
	system, arch, _ := strings.Cut(target, "/")
	binary, err := r.build(target)
	if err != nil {
		return err
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	notices, err := r.notices(target)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("kuntur-%s-%s-%s", version.Kuntur, system, arch)
	files := under(name, append([]file{{path: filepath.Base(binary), mode: 0o755, data: program}, plain("NOTICES", notices)}, manual...))
	if system == "windows" {
		return r.write(name+".zip", zipOf(files))
	}
	if err := r.write(name+".tar.gz", gzipOf(tarOf(files, ""))); err != nil || system != "linux" {
		return err
	}
	extras, err := r.extras()
	if err != nil {
		return err
	}
	deb := debian{arch: arch, maintainer: r.maintainer, program: program, notices: notices, manual: manual, extras: extras}
	return r.write(fmt.Sprintf("kuntur_%s_%s.deb", version.Kuntur, arch), deb.bytes())
}

func (r *release) write(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	fmt.Fprintf(&r.sums, "%x  %s\n", sha256.Sum256(data), name)
	fmt.Fprintln(r.progress, path)
	return nil
}
