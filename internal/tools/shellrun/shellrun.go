// Package shellrun is condor_run, which runs a shell command as a job and passes on its output and exit status.
package shellrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/submit"
)

const (
	// bySignal, plus the number of a signal, is how a shell reports a program that it ended.
	bySignal = 128
	// removalPatience bounds the wait for a removed job to stop.
	removalPatience = 30 * time.Second
)

type options struct {
	universe string
	appended []string // submit commands
	command  string
}

// parse takes flags only up to the command, whose own flags are then safe without quotes.
func parse(call *cli.Call) (options, error) {
	o, end := options{universe: "vanilla"}, 0
	for ; end < len(call.Args) && strings.HasPrefix(call.Args[end], "-"); end++ {
		if name := strings.TrimLeft(call.Args[end], "-"); strings.HasPrefix(name, "u") || strings.HasPrefix(name, "a") {
			end++
		}
	}
	end = min(end, len(call.Args))
	flags := *call
	flags.Args, o.command = call.Args[:end], strings.Join(call.Args[end:], " ")
	err := cli.Syntax{
		Summary:  "Run a shell command as a job in this directory, and pass on its output and exit status.",
		Operands: "COMMAND",
		Flags: []cli.Flag{
			{Name: "u|niverse", Args: "NAME", Help: "run it in this universe", Set: cli.Text(&o.universe)},
			{Name: "a|ppend", Args: "KEY=VALUE", Help: "add a submit command", Set: func(use cli.Use) error {
				o.appended = append(o.appended, use.Args[0])
				return nil
			}},
			query.Harmless("g|etenv", "the job always has this environment"),
		},
	}.Parse(&flags)
	if err == nil && strings.TrimSpace(o.command) == "" {
		err = fmt.Errorf("give a shell command, as in %s 'make -j1'", call.Name)
	}
	return o, err
}

// description returns the submit file. The user's commands come last, so that they win.
func (o options) description(script string, getenv func(string) string) string {
	var requirements []string
	if text := getenv("CONDOR_REQUIREMENTS"); text != "" {
		requirements = append(requirements, "("+text+")")
	}
	for _, attribute := range [...]string{"Arch", "OpSys"} {
		if value := getenv("CONDOR_" + strings.ToUpper(attribute)); value != "" {
			requirements = append(requirements, "TARGET."+attribute+" == "+classad.String(value).OldString())
		}
	}
	return fmt.Sprintf("universe = %s\nexecutable = %s\noutput = %[2]s.out\nerror = %[2]s.err\ngetenv = true\nrequirements = %s\n%s\nqueue\n",
		o.universe, script, strings.Join(requirements, " && "), strings.Join(o.appended, "\n"))
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o, err := parse(call)
	if err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return err
	}
	// From here on no signal may skip the cleaning up, not even that of a closed pipe.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(signals)
	script, err := writeScript(o.command)
	if script != "" {
		defer removeFiles(script)
	}
	if err != nil {
		return err
	}
	r := running{call: call, pool: pool.Open(cfg)}
	defer r.pool.Close()
	submitting := *call
	submitting.Stdin = strings.NewReader(o.description(script, os.Getenv))
	patience, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	if r.clusters, err = submit.File(pool.WaitForRoomWhile(ctx, patience), &submitting, cfg, r.pool, "-", nil); err != nil {
		return err
	}
	ending, err := r.await(ctx, signals)
	if err != nil {
		return cmp.Or(r.remove(ctx), err)
	}
	if err := cmp.Or(pass(call.Stdout, script+".out"), pass(call.Stderr, script+".err")); err != nil {
		return err
	}
	return r.conclude(ctx, ending)
}

// writeScript returns the name of a new file in the working directory, which the job's machine must share.
func writeScript(command string) (name string, _ error) {
	pattern, text := ".condor_run.", fmt.Sprintf("#!%s\n%s\n", cmp.Or(os.Getenv("SHELL"), "/bin/sh"), command)
	if paths.Local == paths.Windows {
		pattern, text = ".condor_run.*.bat", "@echo off\r\n"+command+"\r\n"
	}
	file, err := os.CreateTemp(".", pattern)
	if err != nil {
		return "", fmt.Errorf("the job needs a few files in the working directory: %w", err)
	}
	_, err = file.WriteString(text)
	return filepath.Base(file.Name()), cmp.Or(err, file.Chmod(0o700), file.Close())
}

func removeFiles(script string) {
	for _, suffix := range [...]string{"", ".out", ".err"} {
		_ = os.Remove(script + suffix) // the job may never have made it
	}
}

func pass(to io.Writer, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) { // the job never ran, or -a sent it elsewhere
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err = io.Copy(to, file); errors.Is(err, syscall.EPIPE) {
		return cli.Exit(bySignal + syscall.SIGPIPE)
	}
	return err
}

// running is the job, once it is queued.
type running struct {
	call     *cli.Call
	pool     *pool.Pool
	clusters []pool.Submitted
}

func (r running) query() pool.Query {
	request := pool.Query{Attributes: []string{"ClusterId", "ProcId", "JobStatus", "ExitCode", "ExitSignal", "HoldReason", "RemoveReason"}}
	for _, cluster := range r.clusters {
		request.IDs = append(request.IDs, job.ID{Cluster: cluster.Cluster, Proc: job.AllProcs})
	}
	return request
}

// await returns the job's ad once it has ended or is held, or the exit status for a signal that came first.
func (r running) await(ctx context.Context, signals <-chan os.Signal) (*classad.Ad, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(cli.Exit(bySignal + number))
		case <-ctx.Done():
		}
	}()
	for {
		err := r.pool.Watch(ctx, r.clusters, func(job.Counts) {})
		var ad *classad.Ad
		if err == nil { // the queue comes first, so that a job on its way to history is in either
			ad, err = first(r.pool.Jobs(ctx, r.query()), r.pool.History(ctx, r.query()))
		}
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		if ad == nil {
			return nil, errors.New("the job is in neither the queue nor the history")
		}
		if status := job.Status(job.Of(ad).Int("JobStatus")); status.Ended() || status == job.Held {
			return ad, nil
		}
	}
}

func first(sources ...iter.Seq2[*classad.Ad, error]) (*classad.Ad, error) {
	for _, ads := range sources {
		for ad, err := range ads {
			return ad, err
		}
	}
	return nil, nil
}

// remove waits for the job to stop, so that it makes no file after the cleaning up.
func (r running) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, removalPatience)
	defer cancel()
	request := r.query()
	_, err := r.pool.Act(ctx, pool.Action{Verb: pool.Remove, Selection: request.Selection, Reason: "condor_run gave it up"})
	if err != nil {
		return fmt.Errorf("job %v may still be queued; remove it with condor_rm: %w", request.IDs[0], err)
	}
	for {
		if ad, _ := first(r.pool.Jobs(ctx, request)); ad == nil || !flow.Pause(ctx, 20*time.Millisecond) {
			return nil
		}
	}
}

func (r running) conclude(ctx context.Context, ending *classad.Ad) error {
	has := job.Of(ending)
	switch status := job.Status(has.Int("JobStatus")); {
	case status == job.Held:
		return errors.Join(fmt.Errorf("job %v was held, and so is removed: %s", has.ID(), has.Text("HoldReason")), r.remove(ctx))
	case status == job.Removed:
		return fmt.Errorf("job %v was removed: %s", has.ID(), has.Text("RemoveReason"))
	case has.Int("ExitSignal") != 0:
		fmt.Fprintf(r.call.Stderr, "%s: job %v was killed by signal %d\n", r.call.Name, has.ID(), has.Int("ExitSignal"))
		return cli.Exit(bySignal + has.Int("ExitSignal"))
	}
	return cli.Exit(has.Int("ExitCode"))
}
