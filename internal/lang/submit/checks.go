package submit

import (
	"errors"
	"io/fs"
	"path/filepath"
)

type fileSize struct {
	kilobytes int64 // rounded up, and of everything inside a directory
	regular   bool
	err       error
}

func (b *builder) measure(name string) fileSize {
	return b.sizes.get(name, func() fileSize {
		info, err := b.host.Files.Stat(name)
		if errors.Is(err, errUnseen) {
			return fileSize{kilobytes: 1, regular: true}
		} else if err != nil {
			return fileSize{err: err}
		}
		size := info.Size()
		if info.IsDir() {
			size = treeSize(b.host.Files, name)
		}
		return fileSize{kilobytes: (size + kibibyte - 1) / kibibyte, regular: info.Mode().IsRegular()}
	})
}

func isDirectory(files FileSystem, name string) error {
	info, err := files.Stat(name)
	if errors.Is(err, errUnseen) {
		return nil
	} else if err == nil && !info.IsDir() {
		return errors.New("not a directory")
	}
	return err
}

// A strictness is what becomes of a file that the job will not be able to use.
type strictness int

const (
	unchecked strictness = iota
	warned               // the default, since the file may yet appear
	enforced
)

func (b *builder) fileChecks() strictness {
	s := b.get("skip_filechecks")
	switch {
	case b.options.SkipFileChecks || b.host.sealed || b.boolean(s, false):
		return unchecked
	case s.given() || !b.siteSkipsChecks:
		return enforced
	case b.options.DryRun:
		return unchecked
	}
	return warned
}

func (b *builder) reportFile(s setting, cause string) {
	if b.fileChecks() == enforced {
		b.fail(s, cause, "mend that, or submit with -disable")
	} else {
		b.warn(s, cause, "mend that before the job starts")
	}
}

func (b *builder) needsCheck(name string) bool {
	return b.fileChecks() != unchecked && isPlainFile(name)
}

func isPlainFile(name string) bool { return !isNull(name) && !isDeferred(name) && scheme(name) == "" }

func (b *builder) checkReadable(s setting, name string) {
	if !b.needsCheck(name) {
		return
	}
	for _, name := range b.nodeNames(b.inJobDir(name)) {
		err := b.measure(name).err
		if err == nil && b.fileChecks() == enforced {
			err = b.host.Files.Access(name, false)
		}
		if err != nil {
			b.reportFile(s, "cannot read "+name+": "+reason(err))
			return
		}
	}
}

// checkWritable looks at the directory of a file, so that a million outputs there cost one check.
// The file itself is neither opened nor made.
func (b *builder) checkWritable(s setting, name string) {
	if b.needsCheck(name) {
		b.checkPlace(s, name, b.fileChecks() == enforced)
	}
}

// checkLog also looks at the first log itself, since logs are appended to and not replaced.
func (b *builder) checkLog(s setting) {
	if b.needsCheck(s.text) || b.options.CheckLogs && isPlainFile(s.text) {
		b.checkPlace(s, s.text, b.fileChecks() == enforced || !b.sawLog)
		b.sawLog = true
	}
}

func (b *builder) checkPlace(s setting, name string, itself bool) {
	for _, name := range b.nodeNames(b.inJobDir(name)) {
		if err := b.unwritable(name, itself); err != nil {
			b.reportFile(s, "cannot write "+name+": "+reason(err))
			return
		}
	}
}

func (b *builder) unwritable(name string, itself bool) error {
	dir, _ := filepath.Split(name)
	err := b.writable.get(dir, func() error { return b.host.Files.Access(dir, true) })
	if err == nil && !itself {
		return nil
	}
	if existing := b.host.Files.Access(name, true); !errors.Is(existing, fs.ErrNotExist) {
		if err = existing; isDirectory(b.host.Files, name) == nil {
			err = errors.New("is a directory")
		}
	}
	return err
}
