package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func open(t *testing.T, limit int64) *Cache {
	t.Helper()
	c, err := Open(filepath.Join(t.TempDir(), "cache"), limit)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// get asks for a text, which the sender would give from a reader. It returns what the job got, with a "+" if that was fetched.
func get(ctx context.Context, c *Cache, user, text string, sender io.Reader) (got string, err error) {
	digest := sha256.Sum256([]byte(text))
	err = c.For(user).Use(ctx, digest[:], int64(len(text)), func() (io.Reader, error) { got = "+"; return sender, nil }, func(content io.Reader) error {
		data, err := io.ReadAll(content)
		got += string(data)
		return err
	})
	return got, err
}

// expect gets each text in turn, and checks whether it was fetched.
func expect(t *testing.T, c *Cache, user, wants string) {
	t.Helper()
	for want := range strings.FieldsSeq(wants) {
		text := strings.TrimPrefix(want, "+")
		if got, err := get(t.Context(), c, user, text, strings.NewReader(text)); got != want || err != nil {
			t.Errorf("%s, in %q: got %q for %q, %v", user, wants, got, want, err)
		}
	}
}

func TestEachUsersFileIsFetchedOnce(t *testing.T) {
	c := open(t, 100)
	expect(t, c, "alice", "+aa aa +bb aa")
	expect(t, c, "bob", "+aa aa")
}

func TestTheLeastRecentlyUsedMakesRoom(t *testing.T) {
	c := open(t, 6)
	expect(t, c, "alice", "+aa +bb +cc aa +dd aa cc dd +toolarge +toolarge aa cc dd +bb +sixsix sixsix")
	if files, err := os.ReadDir(c.dir); len(files) != 1 || c.bytes != 6 {
		t.Errorf("%d bytes are counted, in %v (%v)", c.bytes, files, err)
	}
}

func TestOnlyWhatMatchesItsDigestIsKept(t *testing.T) {
	for name, sender := range map[string]io.Reader{
		"changed": strings.NewReader("ab"), "short": strings.NewReader("a"), "broken": iotest.ErrReader(io.ErrClosedPipe),
	} {
		c := open(t, 2)
		if _, err := get(t.Context(), c, name, "aa", sender); (err != nil) != (name == "broken") {
			t.Errorf("%s: %v", name, err)
		}
		expect(t, c, name, "+aa aa")
	}
}

func TestALostDirectoryCostsOnlyFetches(t *testing.T) {
	c := open(t, 100)
	expect(t, c, "alice", "+aa")
	if err := os.RemoveAll(c.dir); err != nil {
		t.Fatal(err)
	}
	expect(t, c, "alice", "+aa +aa")
}

func TestJobsWaitForAFetchAndTakeOverIfItFails(t *testing.T) {
	for outcome, want := range map[error]string{nil: "aaaaaa", io.ErrClosedPipe: "+aaaaaa"} {
		synctest.Test(t, func(t *testing.T) {
			c, results := open(t, 100), make(chan string)
			slow, sender := io.Pipe()
			go get(t.Context(), c, "alice", "aa", slow) //nolint:errcheck // it is the outcome
			synctest.Wait()
			for range 3 {
				go func() {
					got, _ := get(t.Context(), c, "alice", "aa", strings.NewReader("aa"))
					results <- got
				}()
			}
			synctest.Wait()
			expect(t, c, "bob", "+aa")
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := get(ended, c, "alice", "aa", nil); !errors.Is(err, context.Canceled) {
				t.Errorf("a job that is stopped while it waits: %v", err)
			}
			if outcome == nil {
				_, _ = io.WriteString(sender, "aa") // the results show it
			}
			sender.CloseWithError(outcome)
			got := <-results + <-results + <-results
			if strings.Count(got, "+") != strings.Count(want, "+") || strings.ReplaceAll(got, "+", "") != "aaaaaa" {
				t.Errorf("after %v the others got %q", outcome, got)
			}
		})
	}
}
