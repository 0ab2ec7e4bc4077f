package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Login is a request for a shell in a job.
type Login struct {
	Job     job.ID
	Command string // empty for the shell itself
	Shells  string // to try, separated by commas; empty for the user's own
	// Terminal asks for one even with a command. There is none unless standard input is one.
	Terminal bool
	// Wait waits for an idle job to start.
	Wait bool
	// Remove takes the job out of the queue if the tool is interrupted.
	Remove bool
	// Notice is printed once Ctrl-C is being caught.
	Notice string
}

// SSH is condor_ssh_to_job.
func SSH(ctx context.Context, call *cli.Call) error {
	var login Login
	var target pool.Target
	refused := func(name, args, why string) cli.Flag {
		return cli.Flag{Name: name, Args: args, Help: "refused: " + why, Set: func(cli.Use) error { return errors.New(why) }}
	}
	syntax := cli.Syntax{
		Summary:  "Run a shell or a command inside a running job, with its environment, directory and account.",
		Operands: "JOB [COMMAND]...",
		Flags: []cli.Flag{
			{Name: "a|uto-retry", Help: "wait for an idle job to start", Set: cli.On(&login.Wait)},
			{Name: "r|emove-on-interrupt", Help: "remove the job if this tool is interrupted", Set: cli.On(&login.Remove)},
			{Name: "sh|ells", Args: "LIST", Help: "use the first of these shells that exists, not $SHELL", Set: cli.Text(&login.Shells)},
			{Name: "t", Help: "give a command a terminal, as a shell has", Set: cli.On(&login.Terminal)},
			query.NameFlag(&target), query.PoolFlag("p|ool", &target), query.DebugFlag(), query.Harmless("x", "X11 is never forwarded"),
			refused("X", "", "X11 is not forwarded, since no ssh takes part"),
			refused("ssh", "COMMAND", "no ssh takes part, so neither can scp or sftp; copy files with `rsync -e condor_ssh_to_job JOB:FILE .`"),
			refused("k|eygen-options", "OPTIONS", "no ssh takes part, so there are no keys"),
		},
	}
	flags, rest := splitAtJob(syntax, call.Args)
	own := *call
	own.Args = flags
	if err := syntax.Parse(&own); err != nil {
		return err
	}
	if len(rest) == 0 {
		return fmt.Errorf("name a job, as in `%s 12.0`", call.Name)
	}
	var err error
	if login.Job, err = oneJob(rest[0]); err != nil {
		return err
	}
	if rest = rest[1:]; len(rest) > 0 && rest[0] == "--" {
		rest = rest[1:]
	} else if len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
		return fmt.Errorf("%s would be an option of ssh, and no ssh takes part; this tool's own flags go before the job", rest[0])
	}
	login.Command = strings.Join(rest, " ") // as ssh does, and as rsync expects
	p, err := open(target)
	if err != nil {
		return err
	}
	defer p.Close()
	return login.Run(ctx, call, p)
}

// splitAtJob returns the words before the first operand, and the rest, whose flags are the command's.
func splitAtJob(syntax cli.Syntax, words []string) (flags, rest []string) {
	at := 0
	for ; at < len(words) && strings.HasPrefix(words[at], "-"); at++ {
		if slices.ContainsFunc(syntax.Flags, func(flag cli.Flag) bool {
			shortest, _, _ := strings.Cut(flag.Name, "|")
			return flag.Args != "" && strings.HasPrefix(strings.TrimLeft(words[at], "-"), shortest)
		}) {
			at++
		}
	}
	return words[:min(at, len(words))], words[min(at, len(words)):]
}

// The statuses of a shell that was interrupted, and of one that was cut off, as ssh has it.
const (
	bySignal = 128
	cutOff   = 255
)

// Run runs the shell, and returns its status as a [cli.Exit].
func (l Login) Run(ctx context.Context, call *cli.Call, p *pool.Pool) error {
	talking, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Fprint(call.Stderr, l.Notice)
	shells := l.Shells
	if shells == "" {
		shells = os.Getenv("SHELL")
	}
	user := console{call: call, greets: l.Command == ""}
	visit := &wire.Visit{Job: l.Job.Key(), Wait: l.Wait, Shell: &wire.Shell{Command: l.Command, Shells: strings.Split(shells, ","), Term: os.Getenv("TERM")}}
	if l.Command == "" || l.Terminal {
		visit.Shell.Window = user.findTerminal()
	}
	var outro *wire.Outro
	err := p.Visit(talking, visit, func(intro *wire.Intro, frames wire.Frames) (err error) {
		outro, err = user.talk(intro, frames)
		return err
	})
	switch {
	case talking.Err() != nil:
		stop()
		return l.interrupted(ctx, call, p)
	case errors.Is(err, pool.ErrCutOff):
	case err != nil:
		return err
	case outro.Error != "":
		return outro.Err()
	case outro.Over:
		err = fmt.Errorf("job %v has stopped running, which ends any shell in it", l.Job)
	case outro.Exit.GetBySignal():
		return cli.Exit(bySignal + outro.Exit.Code)
	default:
		return cli.Exit(outro.Exit.GetCode())
	}
	fmt.Fprintf(call.Stderr, "%s: %v\n", call.Name, err)
	return cli.Exit(cutOff)
}

func (l Login) interrupted(ctx context.Context, call *cli.Call, p *pool.Pool) error {
	if l.Remove {
		action := pool.Action{Verb: pool.Remove, Selection: pool.Selection{IDs: []job.ID{l.Job}}, Reason: "its shell was interrupted"}
		outcome, err := p.Act(ctx, action)
		if err != nil {
			return fmt.Errorf("cannot remove job %v: %w", l.Job, err)
		}
		if outcome.Counts[pool.Done] > 0 {
			fmt.Fprintf(call.Stderr, "%s: job %v is removed\n", call.Name, l.Job)
		}
	}
	return cli.Exit(bySignal + syscall.SIGINT)
}
