package testpool

import (
	"os"
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// NewPersonal is [New] for one of [Users], in a test that is [Isolated].
func NewPersonal(t testing.TB, name string, settings ...string) *Pool {
	t.Helper()
	p := open(t, publicDir(t))
	p.become(Users()[slices.IndexFunc(Users(), func(u User) bool { return u.Name == name })])
	if err := os.Chown(p.Dir, p.uid, p.gid); err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, rig.Knobs(settings)...)
	t.Cleanup(p.close)
	return p
}
