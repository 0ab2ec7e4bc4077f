package submit

import (
	"io"
	"io/fs"
	"strings"
	"testing"
)

// drives shows the test host's /work as C:\work, its /tmp as U:, and its /work/sub as \\host\share.
type drives struct{ FileSystem }

func (drives) name(path string) string {
	return strings.NewReplacer(`\\host\share`, "/work/sub", "C:", "", "U:", "/tmp", `\`, "/").Replace(path)
}

func (d drives) Stat(name string) (fs.FileInfo, error) { return d.FileSystem.Stat(d.name(name)) }
func (d drives) ReadDir(name string) ([]fs.DirEntry, error) {
	return d.FileSystem.ReadDir(d.name(name))
}
func (d drives) Open(name string) (io.ReadCloser, error) { return d.FileSystem.Open(d.name(name)) }

func TestPathsOfAnAccessPointOnWindows(t *testing.T) {
	host := testHost()
	host.Dir, host.Files = `C:\work`, drives{host.Files}
	for _, c := range [][3]string{
		{"initialdir = U:\nqueue", "Iwd", `U:\`},
		{"initialdir = U:\\\nqueue", "Iwd", `U:\`},
		{"initialdir = C:\\work\\sub\\\nqueue", "Iwd", `C:\work\sub`},
		{"initialdir = \"tree/deep/\"\nqueue", "Iwd", `C:\work\tree\deep`},
		{"initialdir = //host/share\nqueue", "Iwd", `\\host\share`},
		{"executable = \\bin\\sh\nqueue", "Cmd", `C:\bin\sh`},
		{"executable = prog.$$([Memory / 2])\nqueue", "Cmd", `C:\work\prog.$$([Memory / 2])`},
		{"output = \"my logs\\out\"\nqueue", "Out", `my logs\out`},
		{"initialdir = U:\nlog = \\logs\\log\nqueue", "UserLog", `U:\logs\log`},
		{"input = $(Item)\nqueue matching *.TXT sub\\*.txt tree/*/z", "In", `a.txt b.txt sub\c.txt tree/deep/z`},
		{"input = $(Item)\nqueue matching \\\\host\\share\\* C:work\\a.*", "In", `\\host\share\c.txt C:\work\a.txt`},
		{"initialdir = $(Item)\nqueue matching dirs tree\\*", "Iwd", `C:\work\tree\deep`},
		{"name = sub\\c.txt\ninput = $Ff(name)\nqueue", "In", `C:\work\sub\c.txt`},
		{"output = aux.txt\nqueue", "", "AUX is a device"},
		{"error = U:\\at 12:30\nqueue", "", "has the character :"},
	} {
		var jobs recorder
		_, err := generate(t, "executable = prog\n"+c[0], host, Options{SkipFileChecks: true}, &jobs)
		if c[1] == "" && (err == nil || !strings.Contains(err.Error(), c[2])) || c[1] != "" && (err != nil || jobs.column(c[1]) != c[2]) {
			t.Errorf("%s\ngives %s, and %v; want %s", c[0], jobs.column(c[1]), err, c[2])
		}
	}
}
