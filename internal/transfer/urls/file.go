package urls

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// pathOf returns the path that a file:// URL names.
func pathOf(address job.URL) (string, error) {
	host, name, _ := strings.Cut(address.Rest(), "/")
	switch {
	case host == "" || strings.EqualFold(host, "localhost"):
	case paths.Local == paths.Windows && paths.Drive(host) != "": // file://C:/data, which many write
		name = address.Rest()
	case paths.Local == paths.Windows:
		name = "//" + address.Rest()
	default:
		return "", fmt.Errorf("it must give an absolute path on the execute machine, as in file:///data/in.txt: %w", syscall.EINVAL)
	}
	name, _, _ = strings.Cut(name, "?")
	if decoded, err := url.PathUnescape(name); err == nil { // or else its % stands for itself
		name = decoded
	}
	if filepath.VolumeName(name) == "" {
		name = "/" + name
	}
	return filepath.FromSlash(name), nil
}

func copyIn(ctx context.Context, task *wire.URLTask) (bytes int64, _ error) {
	sandbox, err := transfer.OpenSandbox(task.Scratch, &wire.TransferPlan{})
	if err != nil {
		return 0, err
	}
	defer sandbox.Close()
	for _, file := range task.Files {
		from, err := pathOf(Address(file))
		if err == nil {
			err = sandbox.Copy(ctx, from, file.Item)
		}
		if err != nil {
			return sandbox.Bytes, Failed(file, false, err)
		}
	}
	return sandbox.Bytes, nil
}

// copyOut stores outputs as the access point would: each has its name only when it is whole, and all are synced.
func copyOut(ctx context.Context, task *wire.URLTask) (bytes int64, first error) {
	landing := transfer.NewLanding(&wire.TransferPlan{Job: task.Job})
	for _, file := range task.Files {
		size, err := deposit(ctx, landing, task.Scratch, file)
		bytes, first = bytes+size, cmp.Or(first, Failed(file, true, err))
	}
	return bytes, cmp.Or(first, landing.Sync(ctx))
}

func deposit(ctx context.Context, landing *transfer.Landing, scratch string, file *wire.URLFile) (bytes int64, _ error) {
	to, err := pathOf(Address(file))
	if err != nil {
		return 0, err
	}
	content, info, err := open(Local(scratch, file))
	if err != nil {
		return 0, err
	}
	defer content.Close()
	entry := transfer.Entry{Mode: osfile.Mode(content, info)}
	if !info.IsDir() {
		entry.Size = info.Size()
	}
	transfer.Moved(ctx)
	return entry.Size, landing.PutAt(ctx, to, entry, content)
}
