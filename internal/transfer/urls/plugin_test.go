package urls

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func twoFiles() *wire.URLTask {
	return &wire.URLTask{Files: []*wire.URLFile{{Url: "my://h/a"}, {Url: "my://ann:secret@h/b?key=hidden"}}}
}

func TestAPluginsResults(t *testing.T) {
	const first = `[TransferUrl = "my://h/a"; TransferSuccess = true; TransferTotalBytes = 5]`
	for results, want := range map[string]string{
		first + `[TransferSuccess = true]   `: "<nil>",
		first + "\n":                          "cannot fetch my://h/b: the plug-in left no result for it",
		"     ":                               "cannot fetch my://h/a: the plug-in left no result for it",
		"Traceback":                           "cannot fetch my://h/a: the plug-in's results are not ClassAds",
		first + `[TransferSuccess = false]`:   "cannot fetch my://h/b: the plug-in gave no cause",
		`[TransferUrl = "my://ann:secret@h/b?key=hidden"; TransferError = "secret is wrong\nfor /b?key=hidden at http://x/y?z"]`: "cannot fetch my://h/b: ... is wrong for /b?... at http://x/y",
	} {
		if got := fmt.Sprint(judge(twoFiles(), results, &wire.URLReply{})); got != want {
			t.Errorf("%s: got %s", results, got)
		}
	}
}

func TestAPluginReadsBackWhatItWasTold(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		name := strings.ReplaceAll(rapid.String().Draw(t, "name"), "\x00", "")
		file := &wire.URLFile{Url: "my://" + name, Item: name}
		if err := brief(&wire.URLTask{Scratch: dir, Files: []*wire.URLFile{file}}); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(filepath.Join(dir, RequestsName))
		ad, err := classad.ParseAd(string(text))
		if has := job.Of(ad); err != nil || has.Text("Url") != file.Url || has.Text("LocalFileName") != Local(dir, file) {
			t.Fatalf("got %s and %v", text, err)
		}
	})
}

func FuzzAPluginsWords(f *testing.F) {
	f.Add(`[TransferSuccess = false; TransferError = "a\nb"]`)
	f.Add("SupportedMethods = \"A, b\"\r\nStartdAttrs = \"X\"\r\nX = 1\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if err := judge(twoFiles(), text, &wire.URLReply{}); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%q is no line", err)
		}
		if described, err := Describe(text); err == nil && len(described.Methods) == 0 {
			t.Error("a plug-in with no method was accepted")
		}
	})
}
