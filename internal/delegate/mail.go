package delegate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// runMailer forks, so it is for a delegate that writes no files. The reply has an exit if the mailer ended by itself.
func runMailer(ctx context.Context, mail *wire.Mail) *wire.TaskReply {
	var said firstWords
	mailer := exec.CommandContext(ctx, mail.Argv[0], mail.Argv[1:]...)
	mailer.Env, mailer.Stdin, mailer.Stdout, mailer.Stderr = mail.Env, bytes.NewReader(mail.Input), &said, &said
	mailer.WaitDelay = 100 * time.Millisecond // it may leave a child to deliver
	cmdline.Adapt(mailer, cmdline.Rules{})
	err := mailer.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return &wire.TaskReply{Exit: &wire.Exit{}}
	}
	reply := &wire.TaskReply{Failure: failure(0, fmt.Errorf("%s: %w %s", mail.Argv[0], err, bytes.TrimSpace(said)))}
	if state := mailer.ProcessState; state != nil && state.Exited() {
		reply.Exit = &wire.Exit{Code: int32(state.ExitCode())}
	}
	return reply
}

// firstWords keeps the start of what is written to it.
type firstWords []byte

func (w *firstWords) Write(p []byte) (int, error) {
	const most = 512
	*w = append(*w, p[:min(len(p), most-len(*w))]...)
	return len(p), nil
}
