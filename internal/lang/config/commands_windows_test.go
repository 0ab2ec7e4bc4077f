package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestABatchFileGivesConfiguration(t *testing.T) {
	script := filepath.Join(t.TempDir(), "more settings.bat")
	if err := os.WriteFile(script, []byte("@echo A = %1\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	cfg, err := Parse(`include command : "` + script + `" a&b`)
	if err != nil || cfg.Get("A") != `"a&b"` {
		t.Fatalf("got %v, %v", cfg, err)
	}
}
