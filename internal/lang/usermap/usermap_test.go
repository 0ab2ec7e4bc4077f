package usermap

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const groups = `# a comment
* Bob a,b
* "Al Ice" "x, y"
alt Bob z
* gil early
* /^g(.*)$/i grp\1
* gus late
`

func load(t *testing.T, text string) (Maps, error) {
	t.Helper()
	cfg, err := config.Parse("TOOL_CLASSAD_USER_MAP_NAMES = G\n" + text)
	if err != nil {
		t.Fatal(err)
	}
	return Load(cfg, "TOOL")
}

func TestLookup(t *testing.T) {
	maps, err := load(t, "CLASSAD_USER_MAPDATA_G @=end\n"+groups+"@end\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"g", "Bob", "a,b"}, {"G", "bob", ""}, {"G", "Al Ice", "x, y"}, {"G.ALT", "Bob", "z"},
		{"G", "Gx", "grpx"}, {"G", "gil", "early"}, {"G", "gus", "grpus"}, {"other", "Bob", ""},
	} {
		if got, ok := maps.Lookup(c[0], c[1]); got != c[2] || ok != (c[2] != "") {
			t.Errorf("%v: got %q, %v", c, got, ok)
		}
	}
}

func TestProblems(t *testing.T) {
	maps, err := load(t, "CLASSAD_USER_MAPDATA_G @=end\n* Bob\n* /(/ x\n* Ana y\n@end\n")
	for _, want := range []string{"G:1: this line does not have three fields", "G:2: /(/ is not a regular expression"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, ok := maps.Lookup("G", "Ana"); !ok {
		t.Error("the good line was dropped")
	}
	if _, err := load(t, "CLASSAD_USER_MAPFILE_G = absent.map\n"); err == nil || !strings.Contains(err.Error(), "absent.map") {
		t.Errorf("a missing file: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(groups, "gus")
	f.Fuzz(func(t *testing.T, text, user string) {
		maps := Maps{}
		maps.read("G", "file", "* first one\n"+text, new(source.Problems))
		maps.Lookup("G", user)
		if got, _ := maps.Lookup("G", "first"); got != "one" {
			t.Errorf("a later line changed the first to %q", got)
		}
	})
}
