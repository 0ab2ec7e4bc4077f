package urls

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const whole = "0123456789"

// serve answers each request with the next of some handlers, and then with the last again.
// The function that it returns lists the Range of each so far.
func serve(t *testing.T, answers ...http.HandlerFunc) (job.URL, func() []string) {
	var mu sync.Mutex
	var ranges []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		answer := answers[min(len(ranges), len(answers)-1)]
		ranges = append(ranges, strings.TrimPrefix(r.Header.Get("Range"), "bytes="))
		mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return job.URL(server.URL), func() []string { mu.Lock(); defer mu.Unlock(); return slices.Clone(ranges) }
}

func hasty(t *testing.T) *web {
	w, err := newWeb(&wire.URLTask{TimeoutSeconds: 60, Retries: 2})
	if err != nil {
		t.Fatal(err)
	}
	w.pause = 0
	return w
}

// reply sends a status and a body, with headers given as name and value. If it promises more, it then breaks off.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body) //nolint:errcheck // the client's result is what is tested
	}
}

func content(text, tag string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}
}

func TestDownloads(t *testing.T) {
	type answers = []http.HandlerFunc
	cut := func(headers ...string) http.HandlerFunc {
		return reply(200, whole[:4], append(headers, "Content-Length", "10")...)
	}
	piece := func(from, to int, tag string) http.HandlerFunc {
		return reply(206, whole[from:to+1], "Content-Range", fmt.Sprintf("bytes %d-%d/10", from, to), "ETag", tag)
	}
	const one, two = `"1"`, `"2"`
	for name, c := range map[string]struct {
		answers      answers
		ranges, want string // the file, or the error after a "!"
	}{
		"busy at first":        {answers{reply(503, ""), reply(429, ""), content(whole, one)}, ",,", whole},
		"always busy":          {answers{reply(503, "")}, ",,", "!503 Service Unavailable (tried 3 times)"},
		"absent":               {answers{reply(404, "<Code>NoSuchKey</Code><Sig>secret</Sig>")}, "", "!404 Not Found (NoSuchKey)"},
		"resumed":              {answers{cut("ETag", one), content(whole, one)}, ",4-", whole},
		"gaining ground":       {answers{cut("ETag", one), piece(4, 4, one), piece(5, 5, one), piece(6, 6, one), piece(7, 9, one)}, ",4-,5-,6-,7-", whole},
		"changed meanwhile":    {answers{cut("ETag", one), content("new", two)}, ",4-", "new"},
		"If-Range is ignored":  {answers{cut("ETag", one), piece(4, 9, two), content("new", two)}, ",4-,", "new"},
		"the wrong part":       {answers{cut("ETag", one), piece(3, 8, one), content(whole, one)}, ",4-,", whole},
		"no version":           {answers{cut(), content(whole, one)}, ",", whole},
		"a weak version":       {answers{cut("ETag", "W/"+one), content(whole, one)}, ",", whole},
		"always cut":           {answers{cut()}, ",,", "!broke off after 4 bytes"},
		"a part unasked":       {answers{piece(0, 3, one)}, "", "!206 Partial Content"},
		"stored compressed":    {answers{reply(200, "as it is", "Content-Encoding", "gzip")}, "", "as it is"},
		"redirected":           {answers{reply(302, "", "Location", "/b"), content(whole, one)}, ",", whole},
		"redirected to a file": {answers{reply(302, "", "Location", "file:///b?secret")}, "", "!from http to file is not followed"},
		"redirected to junk":   {answers{reply(302, "", "Location", "/%zz?secret")}, "", "!not a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			server, ranges := serve(t, c.answers...)
			task := &wire.URLTask{Scratch: t.TempDir(), Files: []*wire.URLFile{{Url: "http://ann:secret@" + server.Rest() + "/a?secret", Item: "a"}}}
			_, err := hasty(t).downloadAll(t.Context(), task)
			got, absent := os.ReadFile(filepath.Join(task.Scratch, "a"))
			if cause, fails := strings.CutPrefix(c.want, "!"); !fails && (err != nil || string(got) != c.want) {
				t.Errorf("got %q and %v", got, err)
			} else if text := fmt.Sprint(err); fails && (absent == nil || !strings.Contains(text, cause) || !strings.Contains(text, string(server)+"/a") || strings.Contains(text, "secret")) {
				t.Errorf("got %q and %v", got, err)
			}
			if got := strings.Join(ranges(), ","); got != c.ranges {
				t.Errorf("asked for %q, not %q", got, c.ranges)
			}
		})
	}
}

func TestUploads(t *testing.T) {
	type answers = []http.HandlerFunc
	store := func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method != http.MethodPut || string(body) != whole || r.ContentLength != 10 || r.Referer() != "" {
			w.WriteHeader(http.StatusTeapot)
		}
	}
	for name, c := range map[string]struct {
		answers          answers
		requests, status int
	}{
		"busy at first":             {answers{reply(500, ""), store}, 3, 0},
		"sent on":                   {answers{reply(307, "", "Location", "/b"), store}, 3, 0},
		"sent to a page":            {answers{reply(302, "", "Location", "/login"), reply(200, "")}, 2, 302},
		"one is refused":            {answers{reply(403, ""), store}, 2, 403},
		"the server is given up on": {answers{reply(503, "")}, 3, 503},
	} {
		t.Run(name, func(t *testing.T) {
			server, requests := serve(t, c.answers...)
			file := &wire.URLFile{Url: string(server) + "/a?secret", Item: "a"}
			task := &wire.URLTask{Scratch: t.TempDir(), Files: []*wire.URLFile{file, file}}
			write(t, task.Scratch, "a", whole)
			_, err := hasty(t).uploadAll(t.Context(), task)
			if int(Subcode(err)) != c.status || (err == nil) != (c.status == 0) || len(requests()) != c.requests {
				t.Errorf("got %v after %d requests", err, len(requests()))
			}
		})
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	midway := func(w http.ResponseWriter, r *http.Request) {
		reply(200, "01", "Content-Length", "10")(w, r)
		w.(http.Flusher).Flush()
		silent(w, r)
	}
	for _, answer := range []http.HandlerFunc{silent, midway} {
		server, _ := serve(t, answer)
		w := hasty(t)
		w.timeout = 30 * time.Millisecond
		if _, err := w.download(t.Context(), server, filepath.Join(t.TempDir(), "a")); !errors.Is(err, syscall.ETIMEDOUT) {
			t.Errorf("got %v", err)
		}
	}
}

func TestASlowServerIsWaitedForAndABusyOneIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, began := &web{timeout: time.Minute, pause: time.Second, retries: 3}, time.Now()
		failures := []error{refusal{status: 503}, refusal{status: 503}, refusal{status: 429, retryAfter: 30 * time.Second}}
		err := w.persist(t.Context(), func(ctx context.Context, alive func()) (_ bool, err error) {
			if len(failures) > 0 {
				err, failures = failures[0], failures[1:]
				return false, err
			}
			for range 100 {
				time.Sleep(59 * time.Second)
				alive()
			}
			return false, ctx.Err()
		})
		if took := time.Since(began); err != nil || took != (1+2+30+5900)*time.Second {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestTheJobsVariablesChooseTheProxy(t *testing.T) {
	const proxy = "http://proxy.test:3128"
	client, err := newClient(environment{"no_proxy=near.test", "http_proxy=" + proxy}, "")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[job.URL]string{"http://far.test/a": proxy, "http://near.test/a": "<nil>", "https://far.test/a": "<nil>"} {
		request, _ := newRequest(t.Context(), http.MethodGet, address)
		if got, _ := client.Transport.(*http.Transport).Proxy(request); fmt.Sprint(got) != want {
			t.Errorf("%v would go through %v", address, got)
		}
	}
}

func TestWhichAddressesAreAMetadataService(t *testing.T) {
	for address, want := range map[string]bool{"169.254.169.254": true, "::ffff:169.254.169.254": true, "fd00:ec2::254%eth0": true, "169.254.20.10": false, "::1": false} {
		if isMetadata(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
