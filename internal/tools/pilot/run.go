package pilot

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pilot"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func show(ctx context.Context, call *cli.Call, c *pilot.Controller) error {
	text, err := c.Backend.Show(ctx, "TAG", pilot.Order{Name: c.NewName(), Token: "TOKEN", Size: c.Largest})
	if err != nil {
		return err
	}
	fmt.Fprint(call.Stdout, text)
	if _, isJSON := c.Backend.(*pilot.Kubernetes); isJSON {
		return call.Print(cli.Object{"manifest": json.RawMessage(text)})
	}
	return call.Print(cli.Object{"script": text})
}

func cancel(ctx context.Context, call *cli.Call, c *pilot.Controller) error {
	count, err := c.Remove(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "Cancelled %s.\n", phrase.Count(count, "pilot"))
	return call.Print(cli.Object{"cancelled": count})
}

func run(ctx context.Context, call *cli.Call, c *pilot.Controller, command string) error {
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, release) // a second Ctrl-C does not wait for the system
	c.Say = func(line string, pilots *wire.Fleet) {
		fmt.Fprintln(call.Stdout, time.Now().Format(time.DateTime), why.Printable(line))
		_ = call.Print(logged(line, pilots)) // the pilots matter more than their log
	}
	left, err := c.Run(ctx)
	if err != nil {
		return err
	}
	line, advice := "Stopped, with no pilot left.", ""
	if left.GetQueued()+left.GetStarting()+left.GetWorking() > 0 {
		expires := cli.Span(time.Duration(c.Terms.LifetimeSeconds) * time.Second)
		line = fmt.Sprintf("Stopped. These pilots stay: %d queued, %d starting and %d working.", left.Queued, left.Starting, left.Working)
		advice = fmt.Sprintf("Each leaves when it is idle. The invitations of the queued lapse within %v, until this command runs again.\n"+
			"The same command adopts them, and with --remove it cancels them: `%s --name %s --remove`.\n", &expires, command, c.Name)
	}
	fmt.Fprintf(call.Stdout, "%s\n%s", line, advice)
	if call.JSON {
		fmt.Fprint(call.Stderr, advice)
	}
	return call.Print(logged(line, left))
}

func logged(line string, pilots *wire.Fleet) cli.Object {
	return cli.Object{
		"logged_at": cli.Moment(time.Now()), "message": line,
		"queued": pilots.GetQueued(), "starting": pilots.GetStarting(), "working": pilots.GetWorking(),
	}
}
