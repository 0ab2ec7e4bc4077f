// Package statefile keeps a daemon's small records as JSON files that name their format, and that a crash
// leaves either as they were or as they were meant to become.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

type envelope struct {
	Format int
	State  json.RawMessage
}

// Read fills state from a file of the given format. For a file that is absent, the error is [fs.ErrNotExist].
func Read(path string, format int, state any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file envelope
	if err = json.Unmarshal(text, &file); err == nil && file.Format != format {
		return fmt.Errorf("%s has format %d, and this Kuntur reads format %d; run the Kuntur that wrote it", path, file.Format, format)
	}
	if err == nil {
		err = json.Unmarshal(file.State, state)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// Write replaces a file with the state, for its owner alone to read.
func Write(path string, format int, state any) error {
	body, err := json.Marshal(state)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(envelope{format, body}, "", "\t")
	if err != nil {
		return err
	}
	file, err := osfile.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := osfile.Rename(file.Name(), path); err != nil {
		return err
	}
	_ = osfile.Sync(filepath.Dir(path)) // not every system can, and the file is whole under one name or the other
	return nil
}
