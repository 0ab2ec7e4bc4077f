// Package client submits jobs to a Kuntur pool, queries it, acts on its jobs and follows their events.
//
// Start at [Open]. With zero [Options] a client uses the pool that the condor_* commands would. Where nothing is
// configured that is the user's personal pool, which [Client.Submit] starts if need be, from the `kuntur` on PATH.
//
// A call waits while the schedd is busy or restarting, for as long as its context allows. An iterator asks anew each
// time it is ranged over, and yields an error only as its last pair. Test errors with [errors.Is] against the Err values
// here, and those of the context.
package client

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// Options say which pool to use, and as whom. What they leave out comes from CONDOR_CONFIG and the _CONDOR_ variables.
type Options struct {
	// Manager is the host of another pool's manager, with its port unless that is 9618.
	Manager string
	// Schedd names the queue to use, in a pool that has several.
	Schedd string
	// Token is one from condor_token_create. Without it, the user is known by their account on the pool's own
	// machines, and elsewhere by the tokens in ~/.condor/tokens.d.
	Token string
}

// A Client talks to one pool. Any number of goroutines may use it, and so may the body of a loop over one of its iterators.
type Client struct {
	pools pool.Lender
	life  context.Context // ends at Close
	end   context.CancelFunc
}

// Open reads the configuration. It connects to nothing until the first call.
func Open(options Options) (*Client, error) {
	token := strings.TrimSpace(options.Token)
	if pin, _ := trust.PeekToken(token); pin == "" && options.Token != "" {
		return nil, invalid("the token is not one from Kuntur's condor_token_create")
	}
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	c := &Client{pools: pool.Lender{Config: cfg, Target: pool.Target{Pool: options.Manager, Schedd: options.Schedd, Token: token}, Foreign: true}}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Close drops the connections. Calls in progress, and later ones, fail with [ErrClosed]. The pool and its jobs go on.
func (c *Client) Close() error {
	c.end()
	c.pools.Close()
	return nil
}

// use lends a connection for one call.
func (c *Client) use(ctx context.Context, call func(context.Context, *pool.Pool) error) error {
	if c.life.Err() != nil {
		return ErrClosed
	}
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	p := c.pools.Borrow()
	defer c.pools.GiveBack(p)
	switch err := call(callCtx, p); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case c.life.Err() != nil:
		return ErrClosed
	default:
		return classify(err)
	}
}

// stream is [Client.use] for a call that yields.
func stream[T any](ctx context.Context, c *Client, open func(context.Context, *pool.Pool) (iter.Seq2[T, error], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := c.use(ctx, func(ctx context.Context, p *pool.Pool) error {
			items, err := open(ctx, p)
			if err != nil {
				return err
			}
			for item, err := range items {
				if err != nil || !yield(item, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}
