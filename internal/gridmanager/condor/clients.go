package condor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// idleTime is how long a connection is kept for the next call.
const idleTime = 30 * time.Second

// with lends a client, which serves one goroutine. A new one reads the configuration and the tokens afresh.
func (b *Backend) with(use func(*pool.Pool) error) error {
	var p *pool.Pool
	b.mu.Lock()
	if last := len(b.spare) - 1; last >= 0 {
		p, b.spare = b.spare[last], b.spare[:last]
	}
	b.mu.Unlock()
	if p == nil {
		cfg, err := config.Load(config.Options{Tolerant: true})
		if err != nil {
			return err
		}
		p = pool.Open(cfg).At(b.target)
	}
	if err := use(p); err != nil {
		p.Close()
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spare = append(b.spare, p)
	time.AfterFunc(idleTime, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if at := slices.Index(b.spare, p); at >= 0 {
			b.spare = slices.Delete(b.spare, at, at+1)
			p.Close()
		}
	})
	return nil
}

// ask is with for calls that move no files.
func (b *Backend) ask(ctx context.Context, use func(context.Context, *pool.Pool) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	err := b.with(func(p *pool.Pool) error { return use(ctx, p) })
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the schedd %s has not answered within %v (GRIDMANAGER_GAHP_CALL_TIMEOUT)", b.target.Schedd, b.patience)
	}
	return err
}

// turnedAway reports whether the pool has answered, and would answer the same again.
func turnedAway(code codes.Code) bool {
	return slices.Contains([]codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.InvalidArgument}, code)
}

// ping fails unless the schedd answers.
func ping(ctx context.Context, p *pool.Pool) error {
	_, err := p.Schedd(ctx)
	return err
}
