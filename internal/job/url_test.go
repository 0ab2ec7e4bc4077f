package job

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestURL(t *testing.T) {
	for _, c := range []struct{ url, method, shown, name string }{
		{"https://host/a/b.txt", "https", "https://host/a/b.txt", "b.txt"},
		{"HTTP://ann:secret@host:81/a%20b?sig=secret#x", "http", "HTTP://host:81/a%20b", "a%20b"},
		{"https://secret@host/a@b", "https", "https://host/a@b", "a@b"},
		{"https://ann:sec/r?et@host/a", "https", "https://host/a", "a"},
		{"http://[::1]:81/a@b?next=/c/d", "http", "http://[::1]:81/a@b", "a@b"},
		{"token.read+osdf:///store/dir/", "osdf", "token.read+osdf:///store/dir/", "dir"},
		{"file:///a/..", "file", "file:///a/..", ""},
		{"file:///", "file", "file:///", ""},
	} {
		if u := URL(c.url); u.Method() != c.method || u.String() != c.shown || u.FileName() != c.name {
			t.Errorf("%s has the method %q, prints as %q and names %q", c.url, u.Method(), u, u.FileName())
		}
	}
	for _, name := range []string{"a.txt", "dir/http://x", "://x", `C:\a://b`} {
		if IsURL(name) {
			t.Errorf("%s is taken for a URL", name)
		}
	}
	const message = `GET "https://u:secret@a/b?secret" went to http://c/d?secret and failed`
	if got := HideSecrets(message); got != `GET "https://a/b" went to http://c/d and failed` {
		t.Errorf("got %s", got)
	}
}

func TestAURLPrintsAllButItsSecrets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := url.URL{Scheme: "https", Host: "host:81", Path: "/" + rapid.String().Draw(t, "path")}
		full := plain
		full.User = url.UserPassword(rapid.String().Draw(t, "user"), rapid.String().Draw(t, "password"))
		full.RawQuery = url.QueryEscape(rapid.String().Draw(t, "query"))
		if got := URL(full.String()).String(); got != plain.String() {
			t.Fatalf("%s prints as %s", &full, got)
		}
	})
}

func FuzzURL(f *testing.F) {
	f.Add("https://u:p@[::1]:1/a/b?c#d")
	f.Fuzz(func(t *testing.T, text string) {
		if name := URL(text).FileName(); strings.ContainsAny(name, "/?#") || name == ".." {
			t.Errorf("%q would be fetched as %q", text, name)
		}
		if hidden := HideSecrets(text); len(hidden) > len(text) || !strings.Contains(text, "://") && hidden != text {
			t.Errorf("%q became %q", text, hidden)
		}
	})
}
