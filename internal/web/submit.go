package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// textName is what messages call a description, in place of a file's name.
const textName = "text"

type description struct {
	Text  string              `json:"text"`
	Items []map[string]string `json:"items"`
	Count int                 `json:"count"`
	Dir   string              `json:"dir"`
}

func postJobs(ctx context.Context, r *request) (any, error) {
	const longestKey = 200
	var d description
	if err := r.decode(&d); err != nil {
		return nil, err
	}
	key := rand.Text()
	if given := r.Header.Get("Idempotency-Key"); len(given) > longestKey {
		return nil, invalid.errorf("the Idempotency-Key is past the limit of %d bytes", longestKey)
	} else if given != "" {
		key = "web:" + given // apart from the keys that tools make up
	}
	parsed, err := r.parseDescription(ctx, d)
	if err != nil {
		return nil, refusalOf(err)
	}
	var warnings source.Problems
	r.pool.Warn = func(warning string) { warnings.Warn(source.Pos{}, warning, "") }
	clusters, err := r.pool.SubmitOnce(ctx, key, func(sink pool.Sink) (err error) {
		if !r.caller.own {
			warnings, err = parsed.Generate(ctx, sink)
			return err
		}
		spooling := pool.Spooling(ctx, sink, false) // for copy_to_spool
		if warnings, err = parsed.Generate(ctx, spooling); err != nil {
			return err
		}
		return spooling.Finish()
	})
	queued := struct {
		Clusters []int    `json:"clusters"`
		Jobs     int      `json:"jobs"`
		Warnings []string `json:"warnings"`
	}{[]int{}, 0, []string{}}
	for _, cluster := range clusters {
		queued.Clusters, queued.Jobs = append(queued.Clusters, cluster.Cluster), queued.Jobs+cluster.Jobs
	}
	for _, warning := range warnings {
		queued.Warnings = append(queued.Warnings, inOwnTerms(warning).Error())
	}
	return queued, refusalOf(err)
}

func (r *request) parseDescription(ctx context.Context, d description) (*submit.Description, error) {
	const mostValues = 4_000_000 // more than a body can spell out
	macros := map[string]string{}
	for _, item := range d.Items {
		maps.Copy(macros, item)
	}
	if len(macros) > mostValues/max(len(d.Items), 1) { // each item gets them all
		return nil, invalid.errorf("%d items of %d macros are past the limit of %d values", len(d.Items), len(macros), mostValues).so("give all items the same macros")
	}
	options := submit.Options{Items: submit.ItemsOf(d.Items)}
	if d.Count < 0 {
		return nil, invalid.errorf("the count of %d is negative", d.Count)
	} else if d.Count > 0 || d.Items != nil {
		options.Queue = fmt.Sprint("queue ", max(d.Count, 1))
	}
	if !r.caller.own {
		if !filepath.IsAbs(d.Dir) {
			return nil, invalid.errorf("with a pool's token, dir must be an absolute path on the access point").so("name the directory that the jobs start in")
		}
		schedd, err := r.pool.Schedd(ctx)
		if err != nil {
			return nil, err
		}
		host := submit.SealedHostOf(r.server.site, filepath.Clean(d.Dir))
		host.Knob = func(name string) string {
			if strings.EqualFold(name, "USERNAME") { // whom an accounting group charges
				return schedd.Caller
			}
			return r.server.site.Get(name)
		}
		return submit.Parse(ctx, textName, d.Text, host, options)
	}
	dir, err := filepath.Abs(d.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot find the server's working directory: %w", err)
	} else if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, invalid.errorf("dir: %s is not a directory that can be reached", dir)
	}
	return submit.Parse(ctx, textName, d.Text, submit.HostOf(r.caller.Config, dir), options)
}

// refusalOf gives each mistake in a description its place, and passes on any other error.
func refusalOf(err error) error {
	problems, ok := errors.AsType[source.Problems](err)
	if !ok {
		return err
	}
	refusal := &failure{Kind: invalid}
	var lines []string
	for _, p := range problems {
		if p = inOwnTerms(p); p.Warning {
			continue
		}
		if lines = append(lines, p.Error()); p.Pos.File != textName {
			p.Pos, p.Cause = source.Pos{}, source.Problem{Pos: p.Pos, Cause: p.Cause}.Error()
		}
		refusal.Problems = append(refusal.Problems, problem{p.Pos.Line, p.Cause, p.Remedy})
	}
	refusal.Message = strings.Join(lines, "\n")
	return refusal
}

// inOwnTerms words a problem for someone who has given no command line.
func inOwnTerms(p source.Problem) source.Problem {
	if p.Pos.File == "command line" {
		p.Pos = source.Pos{}
	}
	p.Cause = strings.Replace(p.Cause, "and so does the command line", "and count or items stands for another", 1)
	return p
}
