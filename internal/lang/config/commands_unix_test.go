//go:build unix

package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestACommandThatHangsIsGivenUp(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, giveUp := context.WithCancelCause(t.Context())
	go func() {
		shut, _ := os.OpenFile(gate, os.O_WRONLY, 0) // which returns once the command's child is reading
		giveUp(errors.New("too slow"))
		context.AfterFunc(t.Context(), func() { shut.Close() })
	}()
	_, err := parse("include command : /bin/sh -c 'cat "+gate+"; true'\n", Options{Environ: os.Environ(), Context: ctx})
	if err == nil || !strings.Contains(err.Error(), "config:1: ") || !strings.Contains(err.Error(), "too slow") {
		t.Errorf("the error is %v", err)
	}
}

func TestOnlyTheEndOfACommandsComplaintsIsKept(t *testing.T) {
	_, err := parse(`include command into `+filepath.Join(t.TempDir(), "kept")+` : /bin/sh -c 'printf "%0100000d the end" 0 >&2; exit 1'`, Options{})
	if err == nil || len(err.Error()) > 5000 || !strings.Contains(err.Error(), "0 the end)") {
		t.Errorf("the error is %.200v", err)
	}
}
