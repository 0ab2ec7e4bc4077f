// Package java decides how a job of the Java universe is started, and reads how it ended. It touches no file or process.
//
// A JVM exits with status 1 both when it cannot start and when the program throws. So it runs a launcher, which calls the
// job's main class and keeps an outcome file. A machine may have no compiler, so the launcher is committed compiled.
//
//	command.go   the command line
//	outcome.go   the outcome file, and what the self-test prints
//	kuntur/      the launcher, and the program of the self-test
package java

import (
	"archive/zip"
	"bytes"
	"embed"
	"sync"
)

//go:generate javac --release 8 -g:source,lines kuntur/Launcher.java kuntur/Probe.java

//go:embed kuntur/*.class
var classes embed.FS

const (
	launcherClass = "kuntur.Launcher"
	probeClass    = "kuntur.Probe"
)

var jar = sync.OnceValue(func() []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	_, _ = archive.AddFS(classes), archive.Close() // both ends are in memory
	return content.Bytes()
})

// Jar returns the content of the file that [Program.Launcher] names.
func Jar() []byte { return jar() }
