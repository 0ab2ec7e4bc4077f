// Package urls moves the files of a job that are named by URLs. All of it runs in a file delegate: on the
// execute machine with the job's account, except for signing, which the owner's does on the access point.
//
//	urls.go     the steps of a [wire.URLTask]
//	file.go     file://
//	web.go      http:// and https://, with client.go
//	s3.go       turns s3:// and gs:// into https://
//	plugin.go   the files through which a plug-in is told its work and reports on it
//
// No error from here holds a password or a query.
package urls

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Do takes one step. The reply is never nil.
func Do(ctx context.Context, task *wire.URLTask) (reply *wire.URLReply, err error) {
	reply = &wire.URLReply{}
	switch task.Step {
	case wire.URLTask_MOVE:
		reply.Bytes, err = move(ctx, task)
	case wire.URLTask_BRIEF:
		err = brief(task)
	case wire.URLTask_DEBRIEF:
		err = debrief(task, reply)
	case wire.URLTask_SETTLE:
		err = settle(task)
	case wire.URLTask_SIGN:
		reply.Files, err = task.Files, sign(task, time.Now())
	}
	return reply, err
}

// Address returns what is asked for to reach a file.
func Address(file *wire.URLFile) job.URL {
	if file.Signed != "" {
		return job.URL(file.Signed)
	}
	return job.URL(file.Url)
}

// Local returns the path of a file in the sandbox.
func Local(scratch string, file *wire.URLFile) string {
	local := transfer.Resolve(scratch, file.Item)
	for name := range strings.FieldsFuncSeq(file.Below, func(r rune) bool { return r == '/' }) {
		local = osfile.Child(local, name)
	}
	return local
}

// Failed words the failure of one file's transfer.
func Failed(file *wire.URLFile, upload bool, err error) error {
	switch {
	case err == nil:
		return nil
	case upload:
		return fmt.Errorf("cannot send %s to %v: %w", filepath.Join(file.Item, file.Below), job.URL(file.Url), err)
	}
	return fmt.Errorf("cannot fetch %v: %w", job.URL(file.Url), err)
}

// Subcode returns the HoldReasonSubCode for an error: an HTTP status, or an errno.
func Subcode(err error) int32 {
	if refused, ok := errors.AsType[refusal](err); ok {
		return int32(refused.status)
	}
	return osfile.Errno(err)
}

func move(ctx context.Context, task *wire.URLTask) (bytes int64, _ error) {
	switch local := Address(task.Files[0]).Method() == "file"; {
	case local && task.Upload:
		return copyOut(ctx, task)
	case local:
		return copyIn(ctx, task)
	}
	w, err := newWeb(task)
	if err != nil {
		return 0, Failed(task.Files[0], task.Upload, err)
	}
	defer w.client.CloseIdleConnections()
	if task.Upload {
		return w.uploadAll(ctx, task)
	}
	return w.downloadAll(ctx, task)
}

// open returns a file that a user names. If it is a FIFO, that is an error and not a wait.
func open(name string) (*os.File, fs.FileInfo, error) {
	file, err := osfile.Open(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		err = fmt.Errorf("%s is neither a file nor a directory: %w", name, syscall.EINVAL)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// readStart returns the text of a file, up to a limit.
func readStart(name string, limit int64) (string, error) {
	file, _, err := open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(source.NewReader(io.LimitReader(file, limit)))
	return string(text), err
}

// settle lets the executable run, and dates each download well before the job, so that any change shows.
func settle(task *wire.URLTask) error {
	latest := time.Now().Add(-2 * time.Second)
	for _, file := range task.Files {
		local := Local(task.Scratch, file)
		info, err := os.Stat(local)
		if errors.Is(err, fs.ErrNotExist) && !file.Executable && !file.Stdin {
			continue // a plug-in may unpack what it fetches
		}
		if err == nil && file.Executable {
			err = os.Chmod(local, info.Mode()|0o755)
		}
		if err == nil && info.ModTime().After(latest) {
			err = os.Chtimes(local, time.Time{}, latest)
		}
		if err != nil {
			return Failed(file, false, err)
		}
	}
	return nil
}
