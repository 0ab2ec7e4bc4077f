package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Sent is what [SendOutputs] did.
type Sent struct {
	Bytes int64
	// LeftBehind names directories that the job made, and that automatic transfer does not take.
	LeftBehind []string
	// ForURLs lists the outputs that are bound for URLs, and were not sent.
	ForURLs []*wire.URLFile
	// Files says where the first few files of a parallel job's node go, since another node's may go there too.
	Files []string
}

const maxLeftBehind, maxNoted = 20, 64

// SendOutputs sends a job's results. Whatever fails, the rest is still sent; the error is the first failure.
func SendOutputs(ctx context.Context, scratch string, plan *wire.TransferPlan, before map[string]*wire.Stamp, sink Sink) (Sent, error) {
	var sent Sent
	var first error
	items := plan.Outputs
	if !plan.Listed {
		items, sent.LeftBehind, first = changed(scratch, plan, before)
	}
	diverter := divert(plan, sink)
	s := sender{sink: diverter, skip: func(entry Entry) bool { return path.Clean(entry.Item) == "." && isSystemFile(plan, entry.Below) }}
	// The streams go first, so that a file that the job wrote under the same name is the one that stays.
	for _, item := range append(streams(plan), items...) {
		file := osfile.Child(scratch, item)
		if plan.Listed {
			file, item = Resolve(scratch, item), paths.Local.Slashed(item)
		}
		err := s.send(ctx, file, Entry{Item: item}, nil)
		info, absent := os.Lstat(file)
		if plan.Node && absent == nil && info.Mode().IsRegular() && !isStream(item) && len(sent.Files) < maxNoted {
			sent.Files = append(sent.Files, target(plan, arrival(plan, item), Entry{Item: item}))
		}
		if errors.Is(err, fs.ErrNotExist) && absent != nil {
			if isStream(item) || plan.Lenient {
				continue // the job has tidied it away, or need not make it
			}
			err = fmt.Errorf("the job did not create %s, which transfer_output_files names: %w", item, osfile.Cause(file, absent))
		}
		if first == nil {
			first = err
		}
	}
	sent.Bytes, sent.ForURLs = s.bytes-diverter.bytes, diverter.files
	return sent, first
}

// streams returns the sandbox's names for the standard streams that travel.
func streams(plan *wire.TransferPlan) (names []string) {
	if plan.Stdout != "" {
		names = append(names, StdoutName)
	}
	if plan.Stderr != "" && !sharesStream(plan) {
		names = append(names, StderrName)
	}
	return names
}

func isStream(name string) bool { return name == StdoutName || name == StderrName }

func isSystemFile(plan *wire.TransferPlan, name string) bool {
	return isStream(name) || name == JobAdName || name == MachineAdName || name == JavaLauncherName || name == JavaOutcomeName ||
		plan.Executable != "" && name == path.Base(plan.Executable)
}

// changed returns the files at the top of a sandbox that are new or changed, and the directories there that are new.
func changed(scratch string, plan *wire.TransferPlan, before map[string]*wire.Stamp) (files, dirs []string, _ error) {
	entries, err := os.ReadDir(scratch)
	if err != nil {
		return nil, nil, cannot("read", scratch, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if isSystemFile(plan, name) {
			continue
		}
		info, err := os.Stat(osfile.Child(scratch, name))
		stamp, known := before[name]
		switch {
		case err != nil: // a link to nothing
		case known && stamp.Size == info.Size() && stamp.ModifiedNanos == info.ModTime().UnixNano():
		case (info.Mode() &^ fs.ModeIrregular).IsRegular(): // as a file that Windows has compressed may be
			files = append(files, name)
		case entry.IsDir() && !strings.HasPrefix(name, ".") && len(dirs) < maxLeftBehind && !isEmpty(osfile.Child(scratch, name)):
			dirs = append(dirs, name)
		}
	}
	return files, dirs, nil
}

func isEmpty(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.Readdirnames(1)
	return len(names) == 0
}
