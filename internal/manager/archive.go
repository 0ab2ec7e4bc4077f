package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/manager/vault"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An archive is the documents in etcd, and a candidate's copies of them in the files that a lone manager would use.
// While the file [layout.Dirs.InEtcd] exists etcd has the last word, and otherwise those files have. Whichever it is,
// a machine or a revocation that either knows of stands.
type archive struct {
	files
	env       daemon.Env
	prefix    string
	vault     *vault.Vault
	authority *trust.Authority
	port      int                             // this candidate's own, which its copy of the registry keeps
	lost      flow.Latest[*registry.Registry] // what only the copy has, or nil
	copied    map[string]int64                // the versions of the copies
}

func inEtcd(dirs layout.Dirs) bool {
	_, err := os.Stat(dirs.InEtcd())
	return !errors.Is(err, fs.ErrNotExist)
}

const markFormat = 1

func markInEtcd(dirs layout.Dirs) error {
	return statefile.Write(dirs.InEtcd(), markFormat, "The manager's files here are copies of what etcd holds.")
}

// checkAlone keeps a manager that has lost its settings for etcd from leading beside another, or from an old copy.
func checkAlone(env daemon.Env) error {
	if layout.Candidate(env.Config) || !inEtcd(env.Dirs) {
		return nil
	}
	return env.Config.Problem("ETCD_ENDPOINTS", "ETCD_ENDPOINTS is not set, and this pool's records have been moved to etcd",
		"set it again; or, to do without failover, stop every candidate and on the one that led last remove "+env.Dirs.InEtcd())
}

// Commission makes a machine that has joined with the role of a manager ready to be a candidate.
func Commission(dirs layout.Dirs, mandate *wire.Mandate) error {
	var first registry.Registry
	if err := json.Unmarshal(mandate.Authority, &first.Authority); err != nil {
		return err
	}
	if err := markInEtcd(dirs); err != nil { // first, or a crash could leave this empty registry with the last word
		return err
	}
	return files{dirs}.write(registryDocument, first)
}

func openArchive(ctx context.Context, c *candidate) (*archive, error) {
	a := &archive{files: files{c.env.Dirs}, env: c.env, prefix: c.prefix, copied: map[string]int64{}}
	if err := statefile.Read(a.dirs.InEtcd(), markFormat, new(string)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var own registry.Registry
	err := a.read(registryDocument, &own)
	if errors.Is(err, fs.ErrNotExist) {
		own.Authority, err = a.found(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if own.Authority == nil {
		return nil, fmt.Errorf("%s is damaged: it lacks the pool's key", a.dirs.Registry())
	}
	a.authority, a.port, a.vault = own.Authority, own.Port, vault.New(c.client, c.prefix, own.Authority.Key.Seed())
	return a, nil
}

// found makes the authority of a new pool, unless there is any sign of an earlier one.
func (a *archive) found(ctx context.Context, c *candidate) (*trust.Authority, error) {
	if inEtcd(a.dirs) {
		return nil, fmt.Errorf("%s, which has the pool's key, is missing; copy it from another candidate", a.dirs.Registry())
	}
	switch stored, _, err := vault.New(c.client, c.prefix, nil).Versions(ctx); {
	case err != nil:
		return nil, err
	case len(stored) > 0:
		return nil, fmt.Errorf("etcd has a pool under %s already; join it with a token from `kuntur invite --role manager`, or choose another ETCD_PREFIX", a.prefix)
	}
	authority, err := trust.NewAuthority(time.Now())
	if err != nil {
		return nil, err
	}
	return authority, a.write(registryDocument, registry.Registry{Authority: authority})
}

func (a *archive) notePort(number int) error {
	if number == a.port {
		return nil
	}
	var own registry.Registry
	if err := a.read(registryDocument, &own); err != nil {
		return err
	}
	a.port, own.Port = number, number
	return a.write(registryDocument, own)
}

// check returns why this candidate must not lead with what etcd holds.
func (a *archive) check(ctx context.Context) error {
	switch err := a.vault.Check(ctx, registryDocument.name(), registryDocument.format); {
	case errors.Is(err, vault.ErrForeign):
		return fmt.Errorf("%w; give each pool an ETCD_PREFIX of its own", err)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case inEtcd(a.dirs):
		// A mistake in the knobs looks the same, and filling that etcd would make a second leader.
		return fmt.Errorf("etcd has no pool under %s; correct ETCD_ENDPOINTS or ETCD_PREFIX, or if etcd was wiped, remove %s on the candidate that led last, which then fills it again", a.prefix, a.dirs.InEtcd())
	}
	return nil
}

func (a *archive) fetch(ctx context.Context, which document, state any) error {
	text, err := a.vault.Read(ctx, which.name(), which.format)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, state)
}

// registries returns etcd's registry, with this candidate's port, and the copy.
func (a *archive) registries(ctx context.Context) (stored, own registry.Registry, _ error) {
	err := cmp.Or(a.read(registryDocument, &own), a.fetch(ctx, registryDocument, &stored))
	stored.Port = a.port
	return stored, own, err
}
