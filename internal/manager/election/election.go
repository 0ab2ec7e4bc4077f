// Package election has etcd choose one of several candidates. Each keeps a key under a lease, and the one whose key is
// oldest leads. The revision that made its key is its epoch, so each leader's is greater than the last one's.
package election

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/daemon/tenure"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A Candidate is the value of a key.
type Candidate struct {
	Name      string
	Addresses []string
	Epoch     int64 `json:"-"`
}

// A Candidacy is one candidate's place in the line, from when it enters until its lease ends.
type Candidacy struct {
	Epoch int64
	// Leaders has the latest candidate to be seen at the head of the line. It is this one if it has the same epoch.
	Leaders chan Candidate

	client *etcd.Client
	prefix string
	key    string
	lease  etcd.Lease
	ctx    context.Context
	end    context.CancelCauseFunc

	mu      sync.Mutex
	claim   tenure.Claim
	trouble error // with the latest renewal
}

// retryPause lies between two tries at etcd.
const retryPause = 100 * time.Millisecond

// Enter puts a candidate at the end of the line under a prefix. The context bounds only that: see [Candidacy.Resign].
func Enter(ctx context.Context, client *etcd.Client, prefix string, self Candidate, lasts time.Duration) (*Candidacy, error) {
	value, err := json.Marshal(self)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lasts/2)
	defer cancel()
	c := &Candidacy{Leaders: make(chan Candidate, 1), client: client, prefix: prefix, claim: tenure.Begin(lasts, process.Uptime())}
	if c.lease, err = client.Grant(ctx, lasts); err != nil {
		return nil, err
	}
	path := prefix + "/election"
	c.key = fmt.Sprintf("%s/%x", path, c.lease)
	c.ctx, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	if _, c.Epoch, err = client.Txn(ctx, nil, etcd.Put(c.key, value, c.lease)); err != nil {
		c.Resign()
		return nil, err
	}
	go c.keepRenewed(lasts)
	go c.keepTime()
	go c.watch(path)
	return c, nil
}

// Context ends when the candidacy does, and has the reason for its cause.
func (c *Candidacy) Context() context.Context { return c.ctx }

// Condition holds at etcd for as long as the candidacy does there.
func (c *Candidacy) Condition() etcd.Condition { return etcd.CreatedAt(c.key, c.Epoch) }

// Holds reports whether the candidacy certainly stands. It reads the clock, so it is right even just after a freeze.
func (c *Candidacy) Holds() bool { return c.left() > 0 && c.ctx.Err() == nil }

func (c *Candidacy) left() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := c.claim.Left(process.Uptime())
	if left <= 0 {
		c.end(fmt.Errorf("its lease was not renewed in time: %w", cmp.Or(c.trouble, errors.New("this machine or etcd stood still"))))
	}
	return left
}

// Resign ends the candidacy, and spares the next in line the wait for its lease.
func (c *Candidacy) Resign() { c.GiveWay(errors.New("it has resigned")) }

// GiveWay is [Candidacy.Resign] with a reason.
func (c *Candidacy) GiveWay(why error) {
	c.end(why)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second/2)
	defer cancel()
	_ = c.client.Revoke(ctx, c.lease) // or else it runs out
}

func (c *Candidacy) keepTime() {
	for c.ctx.Err() == nil {
		flow.Pause(c.ctx, c.left()) // left ends the context when the time is up
	}
}

func (c *Candidacy) keepRenewed(lasts time.Duration) {
	// A claim has room for the pause and then for two endpoints that do not answer.
	for pause := lasts / 5; flow.Pause(c.ctx, pause); {
		asked := process.Uptime()
		ctx, cancel := context.WithTimeout(c.ctx, lasts/4)
		alive, err := c.client.Renew(ctx, c.lease)
		cancel()
		c.mu.Lock()
		switch c.trouble, pause = err, retryPause; {
		case alive:
			c.claim.Renew(asked, process.Uptime())
			pause = lasts / 5
		case err == nil:
			c.end(errors.New("etcd no longer has its lease"))
		}
		c.mu.Unlock()
	}
}

func (c *Candidacy) watch(path string) {
	for known := int64(0); c.ctx.Err() == nil; {
		line, revision, err := c.client.Get(c.ctx, etcd.Below(path))
		if err == nil {
			if !slices.ContainsFunc(line, func(e etcd.Entry) bool { return string(e.Key) == c.key && e.Created == c.Epoch }) {
				c.end(errors.New("etcd no longer has its key"))
				return
			}
			if first := slices.MinFunc(line, func(a, b etcd.Entry) int { return cmp.Compare(a.Created, b.Created) }); first.Created != known {
				known = first.Created
				c.announce(first)
			}
			err = c.client.AwaitChange(c.ctx, etcd.Below(path), revision)
		}
		if err != nil {
			flow.Pause(c.ctx, retryPause)
		}
	}
}

func (c *Candidacy) announce(first etcd.Entry) {
	leader := Candidate{Name: string(first.Key), Epoch: first.Created}
	_ = json.Unmarshal(first.Value, &leader) // whatever is there leads, and goes by its key if it has no name
	select {
	case <-c.Leaders:
	default:
	}
	c.Leaders <- leader
}
