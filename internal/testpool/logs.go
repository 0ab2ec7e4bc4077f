package testpool

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// shownBytes is how much of each daemon's log a failed test shows.
const shownBytes = 8 << 10

// crash matches what the Go runtime says as it ends a process. A delegate's standard error is its daemon's log.
var crash = regexp.MustCompile(`(?m)^(panic: |fatal error: )`)

func (p *Pool) checkLogs() {
	logs := map[string][]byte{}
	_ = filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && (strings.HasSuffix(path, "Log") || strings.HasPrefix(entry.Name(), rig.RaceReport)) {
			logs[path], _ = os.ReadFile(path)
		}
		return nil // a test may leave directories that cannot be read
	})
	for path, text := range logs {
		if strings.HasPrefix(filepath.Base(path), rig.RaceReport) {
			p.t.Errorf("data race:\n%s", text)
			delete(logs, path)
		} else if at := crash.FindIndex(text); at != nil {
			p.t.Errorf("crash in %s:\n%s", path, text[at[0]:min(at[0]+shownBytes, len(text))])
		}
	}
	if p.t.Failed() {
		for path, text := range logs {
			p.t.Logf("%s:\n%s", path, text[max(len(text)-shownBytes, 0):])
		}
	}
}

var eventHeader = regexp.MustCompile(`(?m)^(\d{3}) \((\d+)\.(\d+)\.\d+\) `)

// Events returns the codes in an event log, such as "000 001 005": of one job, or of all if id is "".
// It leaves out image sizes (006) and file transfers (040), whose number depends on timing.
func Events(path, id string) (string, error) {
	text, err := os.ReadFile(path)
	var codes []string
	for _, header := range eventHeader.FindAllStringSubmatch(string(text), -1) {
		cluster, _ := strconv.Atoi(header[2]) // the pattern admits only digits
		proc, _ := strconv.Atoi(header[3])
		if code := header[1]; code != "006" && code != "040" && (id == "" || id == fmt.Sprintf("%d.%d", cluster, proc)) {
			codes = append(codes, code)
		}
	}
	return strings.Join(codes, " "), err
}
