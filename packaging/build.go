package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const mainPackage = "./cmd/kuntur"

// goFor runs the go command for a target, with nothing of this machine's that would change the binary.
func (r *release) goFor(target string, args ...string) ([]byte, error) {
	system, arch, _ := strings.Cut(target, "/")
	command := exec.Command("go", args...)
	command.Dir = r.checkout
	command.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off",
		"GOFLAGS=-trimpath -buildvcs=false")
	return output(command)
}

func output(command *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(command.Args, " "), err, &stderr)
	}
	return stdout, nil
}

// build returns the path of a target's binary, which is built once.
func (r *release) build(target string) (string, error) {
	binary := filepath.Join(r.scratch, target, "kuntur")
	if strings.HasPrefix(target, "windows/") {
		binary += ".exe"
	}
	_, err := os.Stat(binary)
	if err != nil {
		_, err = r.goFor(target, "build", "-ldflags=-s -w", "-o", binary, mainPackage)
	}
	return binary, err
}

// completions says where each shell looks for a package's completion.
var completions = map[string]string{
	"bash": "usr/share/bash-completion/completions/kuntur",
	"zsh":  "usr/share/zsh/vendor-completions/_kuntur",
	"fish": "usr/share/fish/vendor_completions.d/kuntur.fish",
}

// extras returns the links and the completions of an installed Kuntur. This machine's binary is asked for them, so that they are listed nowhere else.
func (r *release) extras() (files []file, _ error) {
	binary, err := r.build(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(r.scratch, "links")
	if _, err := output(exec.Command(binary, "links", dir)); err != nil {
		return nil, err
	}
	links, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if name := strings.TrimSuffix(link.Name(), ".exe"); name != "kuntur-linked" { // on Windows, what the links are to
			// Bash and fish load a completion by the command's name.
			files = append(files, symlink("usr/bin/kuntur", name), symlink(completions["bash"], name), symlink(completions["fish"], name+".fish"))
		}
	}
	for shell, path := range completions {
		script, err := output(exec.Command(binary, "completion", shell))
		if err != nil {
			return nil, err
		}
		files = append(files, plain(path, script))
	}
	return files, nil
}

// notices returns the licences of all that is linked into a target's binary. They ask to go with each copy.
func (r *release) notices(target string) ([]byte, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}{{else}}{{.Module.Path}}\t{{.Module.Dir}}{{end}}"
	list, err := r.goFor(target, "list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return nil, err
	}
	text := []byte("Kuntur's binary contains the software below, under these terms.\n")
	for _, module := range slices.Compact(slices.Sorted(strings.Lines(string(list)))) {
		name, dir, _ := strings.Cut(strings.TrimSpace(module), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !isLicence(entry.Name()) {
				continue
			}
			terms, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n======== %s: %s\n\n%s", name, entry.Name(), terms)
		}
	}
	return text, nil
}

func isLicence(name string) bool {
	return slices.ContainsFunc([]string{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, func(start string) bool {
		return strings.HasPrefix(strings.ToUpper(name), start)
	})
}
