// Package attach is the tools that reach into a running job.
//
//	tail.go       condor_tail
//	logs.go       kuntur logs
//	ssh.go        condor_ssh_to_job
//	terminal.go   the user's side of a shell
package attach

import (
	"context"
	"errors"
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/pool/output"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Tail is condor_tail.
func Tail(ctx context.Context, call *cli.Call) error {
	var target pool.Target
	var operands []string
	var noStdout, stderr bool
	maxBytes, visit := 1024, &wire.Visit{Tail: &wire.Tail{}}
	err := cli.Syntax{
		Summary:  "Print the end of a running job's standard output, and of files that its transfer_output_files lists.",
		Operands: "JOB [FILE]...",
		Operand:  func(word string) error { operands = append(operands, word); return nil },
		Flags: []cli.Flag{
			{Name: "f|ollow", Help: "go on printing what is added, until the run ends", Set: cli.On(&visit.Tail.Follow)},
			{Name: "m|axbytes", Args: "N", Help: "begin N bytes before the end of each file, not 1024", Set: query.Count(&maxBytes, 0)},
			{Name: "no-s|tdout", Help: "leave out standard output", Set: cli.On(&noStdout)},
			{Name: "s|tderr", Help: "print standard error too", Set: cli.On(&stderr)},
			{Name: "a|uto-retry", Help: "wait for an idle job to start", Set: cli.On(&visit.Wait)},
			query.NameFlag(&target), query.PoolFlag("p|ool", &target), query.DebugFlag(), query.VersionFlag(call),
		},
	}.Parse(call)
	if err != nil {
		return err
	}
	if len(operands) == 0 {
		return fmt.Errorf("name a job, as in `%s 12.0`", call.Name)
	}
	id, err := oneJob(operands[0])
	if err != nil {
		return err
	}
	var names []string
	if !noStdout {
		names = append(names, transfer.StdoutName)
	}
	if stderr {
		names = append(names, transfer.StderrName)
	}
	for _, name := range append(names, operands[1:]...) {
		visit.Tail.Files = append(visit.Tail.Files, &wire.TailedFile{Name: name, LastBytes: new(int64(maxBytes))})
	}
	if len(visit.Tail.Files) == 0 {
		return errors.New("-no-stdout leaves nothing to print; add -stderr, or name a file")
	}
	p, err := open(target)
	if err != nil {
		return err
	}
	defer p.Close()
	visit.Job = id.Key()
	whole, err := new(readerFor(call, visit)).Read(ctx, p)
	if err == nil && !whole {
		return fmt.Errorf("job %v has stopped running; `kuntur logs %[1]v` prints its output", id)
	}
	return err
}

// oneJob reads a job's id. A cluster stands for its first job.
func oneJob(text string) (job.ID, error) {
	id, err := job.ParseID(text)
	id.Proc = max(id.Proc, 0)
	return id, err
}

func open(target pool.Target) (*pool.Pool, error) {
	cfg, err := config.Load(config.Options{Subsystem: "TOOL"})
	if err != nil {
		return nil, err
	}
	return pool.Open(cfg).At(target), nil
}

// readerFor prints the files of a visit.
func readerFor(call *cli.Call, visit *wire.Visit) output.Reader {
	return output.Reader{
		Visit: visit,
		Write: func(_ int64, data []byte) error { _, err := call.Stdout.Write(data); return err },
		Say:   func(note string) { fmt.Fprintf(call.Stderr, "%s: %s\n", call.Name, note) },
	}
}
