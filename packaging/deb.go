package main

import (
	"compress/gzip"
	"crypto/md5"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/version"
)

//go:embed debian
var debianFiles embed.FS

func debianFile(name string) []byte { return must(debianFiles.ReadFile("debian/" + name)) }

// debian is a Debian package. It has no file in /etc/condor: one there turns every user's tools from their own pool to a shared one.
type debian struct {
	arch, maintainer string
	program, notices []byte
	manual, extras   []file
}

func (d debian) installed() []file {
	changelog := fmt.Appendf(nil, "kuntur (%s) stable; urgency=medium\n\n  * Kuntur %[1]s.\n\n -- %s  %s\n", version.Kuntur, d.maintainer, released.Format(time.RFC1123Z))
	documents := append([]file{plain("copyright", d.notices), plain("changelog.gz", gzipAt(gzip.BestCompression, changelog))}, d.manual...)
	return slices.Concat(d.extras, under("usr/share/doc/kuntur", documents), []file{
		{path: "usr/bin/kuntur", mode: 0o755, data: d.program},
		{path: "etc/kuntur", mode: fs.ModeDir | 0o700}, // for a worker's token
		plain("usr/lib/systemd/system/kuntur.service", debianFile("kuntur.service")),
		plain("usr/lib/systemd/system/kuntur-worker.service", debianFile("kuntur-worker.service")),
		plain("usr/share/kuntur/condor_config", debianFile("condor_config")),
		plain("usr/share/lintian/overrides/kuntur", debianFile("lintian-overrides")),
	})
}

func (d debian) control(installed []file) []file {
	var sums []byte
	var kib int
	for _, f := range inOrder(installed) {
		kib += max(1, (len(f.data)+1023)/1024)
		if !f.mode.IsDir() && f.link == "" {
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), f.path)
		}
	}
	fields := fmt.Appendf(nil, "Package: kuntur\nVersion: %s\nArchitecture: %s\nMaintainer: %s\nInstalled-Size: %d\n%s",
		version.Kuntur, d.arch, d.maintainer, kib, debianFile("control"))
	files := []file{plain("control", fields), plain("md5sums", sums)}
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		files = append(files, file{path: script, mode: 0o755, data: debianFile(script)})
	}
	return files
}

// bytes returns the package, which is an ar archive of three members in a fixed order.
func (d debian) bytes() []byte {
	installed, archive := d.installed(), []byte("!<arch>\n")
	for _, member := range []file{
		plain("debian-binary", []byte("2.0\n")),
		plain("control.tar.gz", gzipOf(tarOf(d.control(installed), "./"))),
		plain("data.tar.gz", gzipOf(tarOf(installed, "./"))),
	} {
		archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.path, released.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(archive)%2 == 1 {
			archive = append(archive, '\n')
		}
	}
	return archive
}
