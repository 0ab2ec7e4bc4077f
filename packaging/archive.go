package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/version"
)

// released is the date that the binary reports, and that of every file in an archive.
var released = must(time.Parse(time.DateOnly, strings.Fields(version.Condor())[2]))

// Archives are made in memory, where only a mistake in this program can fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// tarOf returns an archive of root's files. Each name starts with the prefix.
func tarOf(files []file, prefix string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range inOrder(files) {
		header := &tar.Header{
			Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: prefix + f.path, Linkname: f.link, Size: int64(len(f.data)),
			Mode: int64(f.mode.Perm()), Uname: "root", Gname: "root", ModTime: released,
		}
		if f.mode.IsDir() {
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		} else if f.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		check(w.WriteHeader(header))
		must(w.Write(f.data))
	}
	check(w.Close())
	return archive.Bytes()
}

// compression is a variable for the tests, which would spend a third of their time on it.
var compression = gzip.DefaultCompression

func gzipOf(data []byte) []byte { return gzipAt(compression, data) }

func gzipAt(level int, data []byte) []byte {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, level))
	must(w.Write(data))
	check(w.Close())
	return packed.Bytes()
}

func zipOf(files []file) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range inOrder(files) {
		if !f.mode.IsDir() {
			header := &zip.FileHeader{Name: f.path, Method: zip.Deflate, Modified: released}
			header.SetMode(f.mode)
			must(must(w.CreateHeader(header)).Write(f.data))
		}
	}
	check(w.Close())
	return archive.Bytes()
}
