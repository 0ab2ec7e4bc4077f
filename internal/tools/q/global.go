package q

import (
	"context"
	"errors"
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// fromAll lists the jobs of every schedd. One that fails does not hide the others.
func (l *listing) fromAll(ctx context.Context, manager *pool.Pool) error {
	names, err := manager.Schedds(ctx)
	if err != nil {
		return err
	}
	var failures []error
	each := func(use func(queue *pool.Pool) error) {
		for _, name := range names {
			queue := pool.Open(l.cfg).At(pool.Target{Pool: l.target.Pool, Schedd: name})
			if err := use(queue); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
			}
			queue.Close()
		}
	}
	if !l.output.ForScripts() {
		absence := l.absence()
		each(func(queue *pool.Pool) error { return l.list(ctx, queue, absence) })
		absence.Tell(l.call, "in any queue")
		return errors.Join(failures...)
	}
	printer := l.printer("", "") // a script gets one list, such as one JSON array
	all := func(yield func(*classad.Ad, error) bool) {
		each(func(queue *pool.Pool) error {
			own := *l
			if _, _, err := own.meet(ctx, queue); err != nil {
				return err
			}
			for ad, err := range queue.Jobs(ctx, own.query(printer)) {
				if err != nil {
					return err
				}
				yield(ad, nil) // printing stops only at an error
			}
			return nil
		})
	}
	return errors.Join(query.Print(l.out, printer, all), errors.Join(failures...))
}
