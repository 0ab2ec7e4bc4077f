package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/rotation"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	logPart = 2 << 20
	logHead = 4 << 10
)

var errRotated = errors.New("the log was rotated while it was being read; ask again")

// logFiles returns the files that a name such as SCHEDD, SCHEDD.old or HISTORY stands for, oldest first.
func logFiles(cfg *config.Config, name string) ([]string, error) {
	subsystem, extension, extended := strings.Cut(name, ".")
	subsystem = strings.ToUpper(subsystem)
	history, knob := subsystem == "HISTORY" || subsystem == "STARTD_HISTORY", subsystem
	if !history {
		knob += "_LOG"
	}
	path := cfg.Get(knob)
	switch {
	case strings.ContainsAny(extension, `/\`):
		return nil, fmt.Errorf("%.80q is not a log's name: its extension has a slash", name)
	case path == "" || history && !cfg.Configured(knob):
		return nil, fmt.Errorf("there is no log named %.80s: %.80s is not set there", name, knob)
	case extended:
		return []string{path + "." + extension}, nil
	case !history:
		return []string{path}, nil
	}
	earlier, err := rotation.Dated(path)
	return append(earlier, path), err
}

// A logPlace is where a tool has got to in a log.
type logPlace struct {
	File   string // its base name
	Offset int64
	Head   []byte // a digest of its first bytes, by which a rotation is noticed
}

// fetchLog answers with the part of the argument "log" that starts at the argument "place".
func (e Env) fetchLog(_ context.Context, command *wire.Command) (*wire.Answer, error) {
	paths, err := logFiles(e.Current(), command.Arguments["log"])
	if err != nil {
		return nil, err
	}
	place := logPlace{File: filepath.Base(paths[0])}
	if text := command.Arguments["place"]; text != "" && json.Unmarshal([]byte(text), &place) != nil {
		return nil, errors.New("that is no place in a log")
	}
	at := slices.IndexFunc(paths, func(path string) bool { return filepath.Base(path) == place.File })
	if at < 0 {
		return nil, errRotated
	}
	answer := &wire.Answer{}
	switch answer.Result, err = place.read(paths[at]); {
	case errors.Is(err, os.ErrNotExist) && at > 0: // a history that has just been rotated has no newest file
		return answer, nil
	case err != nil || len(answer.Result) < logPart && at == len(paths)-1:
		return answer, err
	case len(answer.Result) < logPart:
		place = logPlace{File: filepath.Base(paths[at+1])}
	}
	next, err := json.Marshal(place)
	answer.Next = string(next)
	return answer, err
}

// read returns a part of a file, and moves past it.
func (p *logPlace) read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := sha256.New()
	if _, err := io.Copy(head, io.LimitReader(file, logHead)); err != nil {
		return nil, err
	}
	if p.Offset != 0 && !bytes.Equal(p.Head, head.Sum(nil)) {
		return nil, errRotated
	}
	part, err := io.ReadAll(io.NewSectionReader(file, p.Offset, logPart))
	p.Head, p.Offset = head.Sum(nil), p.Offset+int64(len(part))
	return part, err
}
