package keeper

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// create makes an area, and a way to it for its owner.
func (k *Keeper) create(dir string, user account.Account) error {
	spoolDir := filepath.Dir(k.dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer transfer.SyncDir(spoolDir)
	defer transfer.SyncDir(k.dir)
	if !k.shared {
		return nil
	}
	return cmp.Or(os.Lchown(dir, user.UID, user.GID), LetPass(spoolDir), LetPass(k.dir))
}

// LetPass lets everyone pass through a directory. What only its mode has kept from them gets a mode that does.
func LetPass(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o011 == 0o011 {
		return err
	}
	var keptOut fs.FileMode
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if info.Mode()&class&0o011 == 0 {
			keptOut |= class
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		inside, err := entry.Info()
		if err == nil && inside.Mode()&keptOut != 0 && inside.Mode()&fs.ModeSymlink == 0 {
			err = os.Chmod(filepath.Join(dir, entry.Name()), inside.Mode()&^keptOut)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Chmod(dir, info.Mode()|0o011)
}
