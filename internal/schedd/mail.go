package schedd

import (
	"context"
	"errors"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	mailPatience = time.Minute
	mailTries    = 3
	// tryLater is the exit status by which a mailer says that the fault will pass.
	tryLater = 75
)

// sendMail runs the mailer as the job's owner. A message that cannot go is given up, lest it hold back those behind
// it, so an error means that the mailer asks to be tried later, or that the schedd is stopping.
func (s *schedd) sendMail(ctx context.Context, mailers *delegate.Files, owner string, message []byte) error {
	user, err := s.accountOf(owner)
	if err != nil {
		return err
	}
	run, err := s.inForce().scribe.Mail.Posting(user, message)
	for tries := 1; run != nil; tries++ {
		var exit *wire.Exit
		if exit, err = runMailer(ctx, mailers, user, run); exit.GetCode() == tryLater || ctx.Err() != nil {
			return err
		}
		if exit != nil || tries == mailTries {
			break
		}
		flow.Pause(ctx, time.Second)
	}
	if err != nil {
		s.env.Logger.Error("a mail is not sent", "owner", owner, "error", err)
	}
	return nil
}

// runMailer returns no exit if the mailer did not end by itself.
func runMailer(ctx context.Context, mailers *delegate.Files, user account.Account, run *wire.Mail) (*wire.Exit, error) {
	ctx, cancel := context.WithTimeout(ctx, mailPatience)
	defer cancel()
	reply, err := mailers.Do(ctx, user, delegate.Call{Task: &wire.Task{Task: &wire.Task_Mail{Mail: run}}})
	if reply.GetFailure() != nil {
		err = errors.New(reply.Failure.Reason)
	}
	return reply.GetExit(), err
}
