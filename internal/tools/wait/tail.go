package wait

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kuntur-htc/kuntur/eventlog"
)

// Tail gives take each event of a log, and calls caughtUp whenever there is no more for now, until the context ends.
// It passes over text that is no event, unless the file has nothing else.
func Tail(ctx context.Context, path string, take func(eventlog.Raw), caughtUp func()) error {
	log, err := follow(path)
	if err != nil {
		return err
	}
	defer log.close()
	for sawEvent, sawGarbage := false, false; ctx.Err() == nil; {
		switch raw, err := log.events.Next(); {
		case err == nil:
			sawEvent = true
			take(raw)
		case errors.Is(err, io.EOF) && sawGarbage && !sawEvent:
			return errNoLog(path)
		case errors.Is(err, io.EOF):
			caughtUp()
			log.awaitChange(ctx)
		case errors.As(err, new(*eventlog.SyntaxError)):
			sawGarbage = true
		case !errors.As(err, new(*eventlog.GapError)):
			return fmt.Errorf("read %s: %w", path, err)
		}
	}
	return ctx.Err()
}

func errNoLog(path string) error {
	return fmt.Errorf("%s is not a job event log; name the file of the submit file's \"log\" line", path)
}
