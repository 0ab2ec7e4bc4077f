// Package submit is condor_submit. The language itself is in lang/submit.
package submit

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// Run submits a description, or shows what it would submit.
func Run(ctx context.Context, call *cli.Call) error {
	r := &request{call: call}
	if err := r.parseFlags(); err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return err
	}
	description, err := r.read(ctx, cfg)
	if err != nil {
		return err
	}
	out := &report{Writer: bufio.NewWriterSize(call.Stdout, 64<<10), request: r}
	if r.options.DryRun {
		err = r.dryRun(ctx, description, out)
	} else {
		err = r.submit(ctx, description, pool.Open(cfg).At(r.target), out)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// File queues the jobs of a submit file, as if each key=value of assignments stood at its top.
// It writes warnings to the call's standard error, and nothing to its standard output.
func File(ctx context.Context, call *cli.Call, cfg *config.Config, p *pool.Pool, file string, assignments []string) ([]pool.Submitted, error) {
	r := &request{call: call, file: file, options: submit.Options{Before: assignments}}
	description, err := r.read(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return r.queue(ctx, description, p, nil)
}

// read parses the description: the file, standard input, or nothing but the command line.
func (r *request) read(ctx context.Context, cfg *config.Config) (*submit.Description, error) {
	r.warn(cfg.Warnings())
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	host := submit.HostOf(cfg, dir)
	host.Stdin = r.call.Stdin
	file, text := r.file, ""
	switch {
	case file == "-" || file == "" && r.options.Queue == "":
		if text, err = submit.ReadText(host.Stdin); err != nil {
			err = fmt.Errorf("cannot read standard input: %w", err)
		}
		file, host.Stdin = "", nil
	case file != "":
		text, err = host.ReadFile(file)
	}
	if err != nil {
		return nil, err
	}
	description, err := submit.Parse(ctx, file, text, host, r.options)
	if err != nil && file != "" && isDAG(file, text) {
		return nil, fmt.Errorf("%s is a DAG, not a submit file; give it to condor_submit_dag or, with a name that ends in .dag, to `kuntur run`", file)
	}
	if err != nil && file != "" && isScript(text) {
		if filepath.Base(file) == file {
			file = "./" + file
		}
		return nil, fmt.Errorf("%s is a script, not a submit file; to run it as a job, write `kuntur run -- %s`", r.file, why.Quote(file))
	}
	return description, err
}

func (r *request) warn(warnings source.Problems) {
	if len(warnings) > 0 {
		fmt.Fprintln(r.call.Stderr, unplaced(warnings))
	}
}

// queue sends the jobs to the pool. If there is a listing, it takes their whole ads.
func (r *request) queue(ctx context.Context, description *submit.Description, p *pool.Pool, listing *bytes.Buffer) ([]pool.Submitted, error) {
	var warnings source.Problems
	p.Warn = func(warning string) { warnings.Warn(source.Pos{File: r.file}, warning, "") }
	submitted, err := p.Submit(ctx, func(sink pool.Sink) (err error) {
		spooling := pool.Spooling(ctx, sink, r.options.Spool)
		sink = spooling
		if listing != nil {
			listing.Reset()
			sink = &verboseSink{Sink: sink, out: listing}
		}
		r.parallel = map[int]bool{}
		sink = parallelSink{sink, r.parallel}
		if r.interactive {
			sink = &firstOnly{Sink: sink}
		}
		if warnings, err = description.Generate(ctx, sink); err != nil {
			return err
		}
		return spooling.Finish()
	})
	r.warn(warnings)
	return submitted, err
}

func (r *request) submit(ctx context.Context, description *submit.Description, p *pool.Pool, out *report) error {
	defer p.Close()
	var listing *bytes.Buffer
	if r.verbose {
		listing = new(bytes.Buffer)
	}
	submitted, err := r.queue(ctx, description, p, listing)
	if err != nil {
		return err
	}
	out.begin("Submitting job(s)")
	if r.verbose {
		fmt.Fprint(out, listing)
	}
	for _, cluster := range submitted {
		for range cluster.Jobs {
			out.progress()
		}
	}
	out.end(submitted, "submitted")
	if r.interactive {
		return r.enter(ctx, p, submitted, out)
	}
	return nil
}
