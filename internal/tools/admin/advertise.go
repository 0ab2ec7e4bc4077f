package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

const (
	update     = "UPDATE_AD_GENERIC"
	invalidate = "INVALIDATE_ADS_GENERIC"
)

// typedCommands are the generic ones with the type of the ads filled in.
var typedCommands = map[string]struct{ command, adType string }{
	"UPDATE_STORAGE_AD": {update, "Storage"}, "INVALIDATE_STORAGE_ADS": {invalidate, "Storage"},
	"UPDATE_LICENSE_AD": {update, "License"}, "INVALIDATE_LICENSE_ADS": {invalidate, "License"},
	"UPDATE_GRID_AD": {update, "Grid"}, "INVALIDATE_GRID_ADS": {invalidate, "Grid"},
	"UPDATE_STARTD_AD": {update, "Machine"}, "INVALIDATE_STARTD_ADS": {invalidate, "Machine"}, // only of machines that are offline
}

type advertisement struct {
	target   pool.Target
	multiple bool
	command  string
	adType   string
	file     query.File
}

func (a *advertisement) operand(word string) error {
	switch command := strings.ToUpper(word); {
	case a.file.Path != "":
		return fmt.Errorf("unexpected argument %q; give one file, and -multiple if it has several ads", word)
	case a.command != "":
		a.file.Path = word
	case command == update || command == invalidate:
		a.command = command
	case typedCommands[command].command != "":
		a.command, a.adType = typedCommands[command].command, typedCommands[command].adType
	case strings.HasPrefix(command, "UPDATE_") || strings.HasPrefix(command, "INVALIDATE_") || strings.HasPrefix(command, "MERGE_"):
		return fmt.Errorf("%s is not supported: only a daemon speaks for itself, and its ad goes when it does; use %s or %s", command, update, invalidate)
	default:
		return fmt.Errorf("%q is not a command; give %s or %s before the file", word, update, invalidate)
	}
	return nil
}

// Advertise is condor_advertise.
func Advertise(ctx context.Context, call *cli.Call) error {
	var a advertisement
	syntax := cli.Syntax{
		Summary:  "Have the manager keep an ad for a while, or drop it. With no file, it is read from standard input.",
		Operands: "[" + update + " | " + invalidate + " [FILE]]", Operand: a.operand,
		Flags: []cli.Flag{
			{Name: "m|ultiple", Help: "take blank lines to separate ads", Set: cli.On(&a.multiple)},
			query.PoolFlag("p|ool", &a.target),
			query.Harmless("t|cp", "there is one protocol"), query.Harmless("u|dp", "there is one protocol"),
			query.DebugFlag(), query.VersionFlag(call),
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	texts, err := a.read(call)
	if err != nil {
		return err
	}
	p, cfg, err := query.Connect(a.target)
	if err != nil {
		return err
	}
	defer p.Close()
	if a.command == update {
		err = p.Publish(ctx, texts)
	} else if count, failed := p.Invalidate(ctx, texts); failed != nil || count > 0 {
		err = failed
	} else {
		fmt.Fprintln(call.Stderr, "The manager had no such ad.")
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "Sent %d of %s to %s.\n", len(texts), phrase.Count(len(texts), "ad"), cmp.Or(a.target.Pool, cfg.Get("COLLECTOR_HOST"), cfg.Get("FULL_HOSTNAME")))
	return nil
}

// read returns the ads, and settles the command by the first if none was given.
func (a *advertisement) read(call *cli.Call) (texts []string, _ error) {
	a.file.Path = cmp.Or(a.file.Path, "-")
	ads, err := a.file.Read(call.Stdin)
	switch {
	case err != nil:
		return nil, err
	case len(ads) == 0:
		return nil, errors.New("there is no ad to send")
	case !a.multiple:
		whole := classad.NewAd()
		for _, ad := range ads {
			for name, expr := range ad.All() {
				whole.Set(name, expr)
			}
		}
		ads = []*classad.Ad{whole}
	}
	if a.command == "" {
		a.command = map[bool]string{true: invalidate, false: update}[strings.EqualFold(job.Of(ads[0]).Text("MyType"), "Query")]
	}
	for _, ad := range ads {
		if a.adType != "" {
			ad.SetValue(map[string]string{update: "MyType", invalidate: "TargetType"}[a.command], classad.String(a.adType))
		}
		texts = append(texts, string(job.Pack(ad.All())))
	}
	return texts, nil
}
