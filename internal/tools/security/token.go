package security

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// TokenCreate is condor_token_create.
func TokenCreate(ctx context.Context, call *cli.Call) error {
	request := &wire.TokenRequest{}
	var target pool.Target
	var name, file string
	syntax := cli.Syntax{
		Summary: "Print a token that lets tools on other machines act as a user of this pool.",
		Flags: []cli.Flag{
			{Name: "i|dentity", Args: "USER[@DOMAIN]", Help: "whose token it is (default: yours)", Set: cli.Text(&request.Identity)},
			{Name: "a|uthz", Args: "LEVEL", Help: "limit it to READ, WRITE or ADMINISTRATOR", Set: func(use cli.Use) error {
				request.Levels = append(request.Levels, use.Args[0])
				return nil
			}},
			{Name: "l|ifetime", Args: "SECONDS", Help: "let it expire (default: never)", Set: func(use cli.Use) (err error) {
				if request.LifetimeSeconds, err = strconv.ParseInt(use.Args[0], 10, 64); err != nil || request.LifetimeSeconds < 1 {
					return fmt.Errorf("%q is not a positive number of seconds", use.Args[0])
				}
				return nil
			}},
			{Name: "t|oken", Args: "NAME", Help: "add it to that file of your token directory", Set: cli.Text(&name)},
			{Name: "f|ile", Args: "FILE", Help: "add it to that file", Set: cli.Text(&file)},
			query.PoolFlag("p|ool", &target), query.DebugFlag(), {Name: "k|ey"},
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if name != "" && (file != "" || filepath.Base(name) != name) {
		return errors.New("-token takes a name with no directory, and does not go with -file")
	}
	p, cfg, err := query.Connect(target)
	if err != nil {
		return err
	}
	defer p.Close()
	token, err := p.CreateToken(ctx, request)
	switch {
	case err != nil:
		return err
	case name != "":
		return cmp.Or(os.MkdirAll(pool.TokenDir(cfg), 0o700), appendSecret(filepath.Join(pool.TokenDir(cfg), name), token))
	case file != "":
		return appendSecret(file, token)
	}
	fmt.Fprintln(call.Stdout, token)
	return nil
}

func appendSecret(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return cmp.Or(err, file.Close())
}
