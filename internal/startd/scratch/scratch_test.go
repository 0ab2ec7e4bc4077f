package scratch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/transfer"
)

func removeAll(_ context.Context, dir string) error { return os.RemoveAll(dir) }

func listing(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestADirectoryThatResistsIsAdvertisedUntilItGoes(t *testing.T) {
	for resists, wantChanges := range map[time.Duration]int32{time.Millisecond: 0, time.Hour: 2} {
		synctest.Test(t, func(t *testing.T) {
			execute, yields := t.TempDir(), time.Now().Add(resists)
			var changes atomic.Int32
			dirs := New(t.Context(), execute, func(ctx context.Context, dir string) error {
				if time.Now().Before(yields) {
					return errors.New("device busy")
				}
				return removeAll(ctx, dir)
			}, func() { changes.Add(1) })
			dir, err := dirs.Make()
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, "left"), nil, 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			dirs.Remove(dir)
			dirs.Settle(t.Context())
			if count, why := dirs.Pending(); (count == 1 && why == "device busy") != (wantChanges > 0) {
				t.Errorf("resisting for %v: %d pending, since %q", resists, count, why)
			}
			time.Sleep(resists + longestPause)
			synctest.Wait()
			if count, _ := dirs.Pending(); count != 0 || listing(t, execute) != nil || changes.Load() != wantChanges {
				t.Errorf("resisting for %v: %d pending, %q left, %d changes", resists, count, listing(t, execute), changes.Load())
			}
		})
	}
}

func TestANewReasonIsAdvertised(t *testing.T) {
	changes := 0
	dirs := New(t.Context(), t.TempDir(), removeAll, func() { changes++ })
	for _, holder := range []string{"a scanner", "a scanner", "an indexer"} {
		dirs.note("dir_1", errors.New(holder))
	}
	if count, why := dirs.Pending(); count != 1 || why != "an indexer" || changes != 2 {
		t.Errorf("%d pending, since %q, after %d changes", count, why, changes)
	}
}

func TestANewStartdRemovesOnlyScratchDirectories(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		execute, others := t.TempDir(), []string{"123", "dir_", "dir_1a", "lost+found"}
		_, err := New(t.Context(), execute, removeAll, func() {}).Make()
		for _, name := range others {
			err = errors.Join(err, os.Mkdir(filepath.Join(execute, name), 0o700))
		}
		dirs := New(t.Context(), execute, removeAll, func() {})
		if err = errors.Join(err, dirs.RemoveLeftovers()); err != nil {
			t.Fatal(err)
		}
		dirs.Settle(t.Context())
		if left := listing(t, execute); !slices.Equal(left, others) {
			t.Errorf("left %q, want %q", left, others)
		}
	})
}

func TestALinkInPlaceOfADirectoryCostsAnotherJobNothing(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	seen, err := os.Lstat(dir)
	ad := filepath.Join(other, transfer.JobAdName)
	if err := errors.Join(err, os.WriteFile(ad, nil, 0o600), os.Rename(dir, dir+".aside"), os.Symlink(other, dir)); err != nil {
		t.Fatal(err)
	}
	removeAds(dir, seen)
	if _, err := os.Stat(ad); err != nil {
		t.Error(err)
	}
}

func TestASpareDirectoryServesTheNextJobOrGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		execute := t.TempDir()
		dirs := New(t.Context(), execute, removeAll, func() {})
		dirs.Furnishes = true
		for job, wantsFiles := range []int{0, 0, 2, 2} {
			dir, err := dirs.Make()
			if err != nil || len(listing(t, dir)) != wantsFiles {
				t.Fatalf("job %d gets %q, and %v", job, listing(t, dir), err)
			}
			dirs.Remove(dir)
			synctest.Wait()
		}
		if dirs.Settle(t.Context()); listing(t, execute) != nil {
			t.Errorf("%q is left", listing(t, execute))
		}
	})
}
