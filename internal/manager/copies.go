package manager

import (
	"context"
	"encoding/json"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
)

// keepCopied keeps a standby's files up to date with etcd.
func (a *archive) keepCopied(ctx context.Context) {
	for rest, said := time.Duration(0), ""; flow.Pause(ctx, rest); {
		began := time.Now()
		revision, err := a.copyAll(ctx)
		if rest = min(10*time.Since(began), 10*time.Second); err == nil {
			err = a.vault.AwaitChange(ctx, revision)
		} else if ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			a.env.Logger.Warn("this candidate's copy of the pool's records is behind; trying again", "why", err)
		}
		if err != nil {
			rest = time.Second
		}
	}
}

func (a *archive) copyAll(ctx context.Context) (revision int64, _ error) {
	versions, revision, err := a.vault.Versions(ctx)
	if _, filled := versions[registryDocument.name()]; err != nil || !filled {
		return revision, err
	}
	for _, which := range documents {
		if version := versions[which.name()]; version != 0 && version != a.copied[which.name()] {
			if err := a.copy(ctx, which); err != nil {
				return 0, err
			}
			a.copied[which.name()] = version
		}
	}
	return revision, nil
}

func (a *archive) copy(ctx context.Context, which document) error {
	if which.name() != registryDocument.name() {
		var text json.RawMessage
		if err := a.fetch(ctx, which, &text); err != nil {
			return err
		}
		return a.write(which, text)
	}
	stored, own, err := a.registries(ctx)
	if err == nil && !inEtcd(a.dirs) {
		a.env.Logger.Warn("another candidate leads, so its records replace this one's, all but the machines and revocations")
		err = markInEtcd(a.dirs)
	}
	if err != nil {
		return err
	}
	lost := own.Lost(stored, time.Now())
	if before, _ := a.lost.Get(); lost != nil || before != nil {
		a.lost.Set(lost)
	}
	return a.write(which, stored.Restore(lost))
}
