package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDaemonsThatShareALogRotateItOnce(t *testing.T) {
	settings := logSettings{path: filepath.Join(t.TempDir(), "log"), maxSize: 1000}
	var logs [2]*LogFile
	for i := range logs {
		file, err := OpenLog(settings.path)
		if err != nil {
			t.Fatal(err)
		}
		logs[i] = NewLogFile(file)
		defer logs[i].Close()
		logs[i].use(settings)
	}
	logs[0].Logger().Info(strings.Repeat("earlier ", 200))
	logs[0].Logger().Info("first")
	logs[1].Logger().Info("second")
	for suffix, words := range map[string][]string{".old": {"earlier"}, "": {"first", "second"}} {
		text, err := os.ReadFile(settings.path + suffix)
		for _, word := range words {
			if !strings.Contains(string(text), word) {
				t.Errorf("log%s lacks %q: %v", suffix, word, err)
			}
		}
	}
}
