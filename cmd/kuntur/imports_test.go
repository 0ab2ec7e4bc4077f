package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kuntur-htc/kuntur/"

// layers lists the packages from the top down. An entry covers the packages below its path that have none of their own.
var layers = []string{
	"cmd/kuntur",
	"bench",
	"packaging",
	"internal/manual",
	"internal/trials",
	"internal/testpool",
	"internal/rig",
	"internal/sim",
	"internal/tools",
	"internal/web",
	"internal/why/ask",
	"internal/master",
	"internal/dagman",
	"internal/gridmanager",
	"internal/pilot",
	"internal/cedar",
	"internal/manager",
	"internal/schedd",
	"internal/startd",
	"internal/daemon",
	"client",
	"internal/pool",
	"internal/why",
	"internal/doctor",
	"internal/dagman/engine",
	"internal/delegate",
	"internal/spool",
	"internal/transfer",
	"internal/access",
	"internal/wire",
	"internal/trust",
	"internal/statefile",
	"internal/account",
	"internal/process",
	"internal/flow",
	"internal/metrics",
	"internal/layout",
	"internal/power",
	"internal/match",
	"internal/lang",
	"internal/job",
	"eventlog",
	"classad",
	"internal/job/words",
	"internal/slurm",
	"internal/lang/source",
	"internal/rotation",
	"internal/osfile",
	"internal/paths",
	"internal/version",
}

func layerOf(pkg string) int {
	for {
		cut := strings.LastIndexByte(pkg, '/')
		if layer := slices.Index(layers, pkg); layer >= 0 || cut < 0 {
			return layer
		}
		pkg = pkg[:cut]
	}
}

func TestImportsPointDown(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")
		list.Env = append(os.Environ(), "GOOS="+system)
		output, err := list.Output()
		if err != nil || len(output) == 0 {
			t.Fatalf("list the packages for %s: %v", system, err)
		}
		for line := range strings.Lines(string(output)) {
			paths := strings.Fields(line)
			pkg := strings.TrimPrefix(paths[0], module)
			if layerOf(pkg) < 0 {
				t.Errorf("%s has no place in the list of layers; give it one", pkg)
			}
			for _, path := range paths[1:] {
				if imported, ours := strings.CutPrefix(path, module); ours && layerOf(imported) >= 0 && layerOf(imported) < layerOf(pkg) {
					t.Errorf("on %s, %s imports %s, which is above it", system, pkg, imported)
				}
			}
		}
	}
}
