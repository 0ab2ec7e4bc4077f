package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/slurm"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A runDir is a run's directory, which the access point and Slurm's nodes both see. It holds:
//
//	staged.json  written once the inputs are in place
//	sandbox/     where a job with file transfer works
//	claim        a link to the id of the one Slurm job that may run, or to "cancelled"
//	complaint    what the shell said of a program that a signal ended
//	end          how the program ended
//	slurm.log    what the script and Slurm had to say
//
// Once it is gone nothing can claim it, so a job that Slurm queues late does nothing.
type runDir string

const (
	stagedFormat = 1
	fenced       = "cancelled"
)

func (d runDir) file(name string) string { return filepath.Join(string(d), name) }
func (d runDir) sandbox() string         { return d.file("sandbox") }

// staged returns what is to be collected, which has no plan for a job that works in place.
func (d runDir) staged() (*wire.Collect, error) {
	var encoded []byte
	collect := &wire.Collect{}
	if err := statefile.Read(d.file("staged.json"), stagedFormat, &encoded); err != nil {
		return nil, err
	}
	return collect, proto.Unmarshal(encoded, collect)
}

func (d runDir) noteStaged(collect *wire.Collect) error {
	encoded, err := proto.Marshal(collect)
	if err != nil {
		return err
	}
	return statefile.Write(d.file("staged.json"), stagedFormat, encoded)
}

// claimant returns the Slurm job that has begun the run, and when, or "".
func (d runDir) claimant() (id string, since time.Time, _ error) {
	id, err := os.Readlink(d.file("claim"))
	if errors.Is(err, fs.ErrNotExist) || id == fenced {
		return "", since, nil
	} else if err != nil {
		return "", since, err
	}
	info, err := os.Lstat(d.file("claim"))
	if err != nil {
		return "", since, err
	}
	return id, info.ModTime(), nil
}

// fence keeps the run from beginning, unless it has.
func (d runDir) fence() error {
	err := os.Symlink(fenced, d.file("claim"))
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// A record is the script's word on how the program ended.
type record struct {
	how   string // exit, signal, interrupted, or failed with a hold code
	code  int32
	at    time.Time
	usage *wire.Usage
}

// record returns nil if there is none.
func (d runDir) record() (*record, error) {
	_, _ = os.ReadDir(string(d)) // so that NFS looks again for a file that it remembers as missing
	text, err := os.ReadFile(d.file("end"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &record{usage: &wire.Usage{}}
	if _, err := fmt.Sscanf(string(text), "1 %s %d", &r.how, &r.code); err != nil {
		return nil, nil //nolint:nilerr // a full disk leaves it empty, and then Slurm's word stands
	}
	if info, err := os.Stat(d.file("end")); err == nil {
		r.at = info.ModTime()
	}
	// The last two of the times that the shell prints are its children's.
	if fields := strings.Fields(strings.ReplaceAll(string(text), ",", ".")); len(fields) == 7 {
		user, _ := time.ParseDuration(fields[5])
		system, _ := time.ParseDuration(fields[6])
		r.usage.UserMicros, r.usage.SystemMicros = user.Microseconds(), system.Microseconds()
	}
	return r, nil
}

// lastWords returns the end of the log, ready to follow a sentence.
func (d runDir) lastWords() string {
	const most = 512
	text, _ := slurm.Tail(d.file("slurm.log")) // a job that never started has none
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return ": " + strings.ReplaceAll(text[max(len(text)-most, 0):], "\n", "; ")
}
