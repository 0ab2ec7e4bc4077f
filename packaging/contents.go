package main

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A file is a member of an archive: a plain file, a link or a directory.
type file struct {
	path string
	mode fs.FileMode
	data []byte
	link string
}

func plain(path string, data []byte) file { return file{path: path, mode: 0o644, data: data} }

// symlink returns a link to a file, beside it.
func symlink(target, name string) file {
	return file{path: path.Join(path.Dir(target), name), mode: 0o777, link: path.Base(target)}
}

// under returns the files, moved into a directory.
func under(dir string, files []file) []file {
	files = slices.Clone(files)
	for i := range files {
		files[i].path = dir + "/" + files[i].path
	}
	return files
}

// inOrder returns the files and the directories that they need, each directory before its contents.
func inOrder(files []file) []file {
	all, has := slices.Clone(files), map[string]bool{".": true}
	for _, f := range files {
		has[f.path] = true
	}
	for _, f := range files {
		for dir := path.Dir(f.path); !has[dir]; dir = path.Dir(dir) {
			all, has[dir] = append(all, file{path: dir, mode: fs.ModeDir | 0o755}), true
		}
	}
	slices.SortFunc(all, func(a, b file) int { return slices.Compare(strings.Split(a.path, "/"), strings.Split(b.path, "/")) })
	return all
}

// sources are the kinds of file in the manual and the examples. Running an example leaves other kinds, and a directory named work.
var sources = []string{".md", ".png", ".svg", ".sub", ".dag", ".sh", ".csv", ".c"}

// readManual returns the README, the pages and the examples. Their modes do not depend on the checkout's.
func readManual(checkout fs.FS) (files []file, _ error) {
	for _, top := range []string{"README.md", "docs", "examples"} {
		err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == "work":
				return fs.SkipDir
			case entry.IsDir() || !slices.Contains(sources, path.Ext(name)):
				return nil
			}
			data, err := fs.ReadFile(checkout, name)
			f := plain(name, data)
			if bytes.HasPrefix(data, []byte("#!")) {
				f.mode = 0o755
			}
			files = append(files, f)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
