package keeper

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestASubmitWaitsOnlyForWhatIsInItsWay(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "jobs", "ana"), 0o700); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		removals := make(chan []string)
		k, err := New(t.Context(), dir, false, 7, Edges{
			Account: func(string) (account.Account, error) { return account.Account{}, nil },
			Queued:  func(context.Context, string) (Queued, error) { return Queued{}, nil },
			Do: func(_ context.Context, _ string, task *wire.SpoolTask) (*wire.TaskReply, error) {
				if task.Step == wire.SpoolStep_SPOOL_REMOVE {
					removals <- task.Names
				}
				return &wire.TaskReply{Names: []string{"7", "7/0", "8", "8/0", "incoming.X"}}, nil
			},
			Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		opened := make(chan error, 1)
		go func() { opened <- k.Open(t.Context(), "ana", 8) }()
		if synctest.Wait(); len(opened) > 0 {
			t.Error("the area opened while it had files under the next cluster's number")
		}
		if got := <-removals; !slices.Equal(got, []string{"8"}) {
			t.Errorf("first removed: %q", got)
		}
		if err := <-opened; err != nil {
			t.Error(err)
		}
		if got := <-removals; !slices.Equal(got, []string{"7", "7/0", "incoming", "incoming.X"}) {
			t.Errorf("then removed: %q", got)
		}
	})
}
