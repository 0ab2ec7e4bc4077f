package cedar

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// canProveAccounts is whether a file's owner is a user id.
const canProveAccounts = runtime.GOOS != "windows"

// proveAccount has the client make a directory, and takes it for whoever owns that. The place is the daemon's own, and sticky, so
// nobody can put another's directory there: to move one to a new parent takes the right to write in it.
func (s *server) proveAccount(_ context.Context, c *call) (wire.Proof, error) {
	place := filepath.Join(s.env.Dirs.Run, "proofs")
	path := filepath.Join(place, "FS_"+rand.Text())
	failure := cmp.Or(os.MkdirAll(place, 0o700), os.Chmod(place, 0o733|fs.ModeSticky))
	if failure != nil {
		path = ""
	}
	c.PutText(path)
	_ = c.End() // the read has the error
	made := c.Int() == 0
	if err := c.Done(); err != nil {
		return wire.Proof{}, err
	}
	info, err := os.Lstat(path)
	_ = os.Remove(path) // the client does too, if it lives
	switch {
	case failure != nil:
	case !made || err != nil:
		failure = errors.New("it could not make a directory in " + place)
	case info.Mode()&(fs.ModeType|0o077) != fs.ModeDir:
		failure = errors.New("what it made is not a private directory")
	}
	if failure != nil {
		c.PutInt(-1)
		return wire.Proof{}, cmp.Or(c.End(), failure)
	}
	c.PutInt(0)
	return wire.Proof{Local: true, UID: account.Owner(info)}, c.End()
}
