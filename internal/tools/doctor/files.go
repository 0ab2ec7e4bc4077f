package doctor

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/kuntur-htc/kuntur/internal/doctor"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// credentials returns this machine's certificate, if this user may read it, and the user's own certificate and tokens.
func credentials(cfg *config.Config) (all []doctor.Credential) {
	file := layout.Of(cfg).Membership()
	own := doctor.Credential{What: "this machine's certificate", File: file, Remedy: "start the daemons, which renew it once they reach the manager"}
	switch membership, err := trust.NewKeeper(file).Current(); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
	case err != nil:
		own.Unreadable, own.Remedy = err.Error(), "restore it, or remove it and join again"
		all = append(all, own)
	default:
		own.From, own.To, own.RenewAt, own.Exposed = membership.Certificate.NotBefore, membership.Certificate.NotAfter, membership.Certificate.RenewAt(), exposed(file)
		all = append(all, own)
	}
	if file := cfg.Get("AUTH_SSL_CLIENT_CERTFILE"); file != "" {
		key := cfg.Get("AUTH_SSL_CLIENT_KEYFILE")
		user := doctor.Credential{What: "your certificate " + file, File: key, Exposed: exposed(key), Remedy: "get a new one from whoever issued it"}
		if pair, err := tls.LoadX509KeyPair(file, key); err != nil {
			user.Unreadable, user.Remedy = err.Error(), "check AUTH_SSL_CLIENT_CERTFILE and AUTH_SSL_CLIENT_KEYFILE"
		} else {
			user.From, user.To = pair.Leaf.NotBefore, pair.Leaf.NotAfter
		}
		all = append(all, user)
	}
	tokens, err := pool.Tokens(cfg)
	if err != nil {
		all = append(all, doctor.Credential{What: pool.TokenDir(cfg), Unreadable: err.Error(), Remedy: "make it a directory of yours"})
	}
	for _, token := range tokens {
		all = append(all, doctor.Credential{
			What: "the token in " + token.File, File: token.File, Expired: token.Expired, Exposed: exposed(token.File),
			Remedy: "remove it, and ask the pool's administrator for a new one",
		})
	}
	return all
}

// exposed reports whether everyone can read a file, and pass each directory above it.
func exposed(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return false
	}
	for need := fs.FileMode(0o004); runtime.GOOS != "windows"; need, path = 0o001, filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&need == 0 {
			return false
		} else if path == filepath.Dir(path) {
			return true
		}
	}
	return false
}

// places returns SPOOL first, if the machine runs any daemon.
func places(cfg *config.Config) (all []doctor.Place) {
	dirs := layout.Of(cfg)
	if layout.Runs(cfg, layout.Manager) || layout.Runs(cfg, layout.Schedd) || layout.Runs(cfg, layout.Startd) {
		all = append(all, doctor.Place{Knob: "SPOOL", Path: dirs.Spool}, doctor.Place{Knob: "LOG", Path: dirs.Log})
	}
	if layout.Runs(cfg, layout.Startd) {
		all = append(all, doctor.Place{Knob: "EXECUTE", Path: dirs.Execute})
	}
	mounts, _ := disk.Partitions(true) // without them, only the space is judged
	return surveyed(all, func(place *doctor.Place) {
		measure(place, mounts)
		if place.Knob == "EXECUTE" && layout.Shared(cfg) {
			if err := layout.CheckEnterable(place.Path); err != nil {
				place.Fault = err.Error()
			}
		}
	})
}

// surveyed looks at all the places at once, and does not wait for one whose file system hangs.
func surveyed(all []doctor.Place, look func(*doctor.Place)) []doctor.Place {
	var looking sync.WaitGroup
	for i, place := range all {
		looking.Go(func() {
			seen := make(chan doctor.Place, 1)
			go func() { look(&place); seen <- place }()
			select {
			case all[i] = <-seen:
			case <-time.After(patience):
				all[i].Hung, all[i].Fault = true, fmt.Sprintf("%s has not responded for %v", all[i].Path, patience)
			}
		})
	}
	looking.Wait()
	return all
}

// measure looks at a directory or, if it has yet to be made, at the nearest above it.
func measure(place *doctor.Place, mounts []disk.PartitionStat) {
	dir := place.Path
	resolved, err := filepath.EvalSymlinks(dir)
	for err != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		resolved, err = filepath.EvalSymlinks(dir)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		place.Fault = dir + " is not a directory"
	}
	if usage, err := disk.Usage(resolved); err == nil {
		place.Free, place.Size, place.FreeInodes, place.Inodes = usage.Free, usage.Total, usage.InodesFree, usage.InodesTotal
	}
	var under disk.PartitionStat
	for _, mount := range mounts {
		if rest, err := filepath.Rel(mount.Mountpoint, resolved); err == nil && filepath.IsLocal(rest) && len(mount.Mountpoint) >= len(under.Mountpoint) {
			under = mount
		}
	}
	place.Type, place.NoExec = under.Fstype, slices.Contains(under.Opts, "noexec")
	// The root of macOS is read-only, and the paths under it lead to another volume with no link to follow.
	if slices.Contains(under.Opts, "ro") && (runtime.GOOS != "darwin" || under.Mountpoint != "/") {
		place.Fault = place.Path + " is on a file system that is mounted read-only"
	}
}
