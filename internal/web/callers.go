package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// How much is served at once.
const (
	mostCallers     = 256 // whose connections are kept
	mostStrangers   = 8   // whose tokens are being checked
	callsEach       = 16
	streamsEach     = 32
	streamsTogether = 512
)

// A caller is one token. All that it asks goes to the daemons under its own identity, and no answer is kept for another.
type caller struct {
	pool.Lender
	allowance
	own    bool      // it is the user who runs the server, whose files and environment may thus be used
	user   string    // as its token has it
	expiry time.Time // or zero

	mu   sync.Mutex
	rest time.Time // before which it is not told of changes
}

// An allowance is shared by all of a user's tokens, since users can make as many of those as they like.
type allowance struct{ calls, streams places }

func newAllowance() allowance { return allowance{make(places, callsEach), make(places, streamsEach)} }

func newCaller(cfg *config.Config, token string) *caller {
	c := &caller{Lender: pool.Lender{Config: cfg, Target: pool.Target{Token: token}}, own: token == ""}
	var claims jwt.RegisteredClaims // which the pool checks before they are used
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err == nil && claims.ExpiresAt != nil {
		c.expiry = claims.ExpiresAt.Time
	}
	c.user = claims.Subject
	return c
}

var errExpired = noToken.errorf("that token has expired").so("ask for a new one from condor_token_create")

// whileValid returns a context that ends when the token does. The pool checks a token only as a call begins.
func (c *caller) whileValid(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.expiry.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, c.expiry, errExpired)
}

// spent notes how long an answer took. Pages ask again at each change, so this keeps them to a fifth of the time.
func (c *caller) spent(took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(min(4*took, time.Minute)); until.After(c.rest) {
		c.rest = until
	}
}

func (c *caller) restLeft() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.rest)
}

type digest = [sha256.Size]byte

type callers struct {
	own                *caller
	ownToken           digest
	strangers, streams places

	mu         sync.Mutex
	others     map[digest]*caller   // whose tokens the pool has taken once. It still checks each call.
	allowances map[string]allowance // of their users
}

func newCallers(cfg *config.Config, token string) *callers {
	own := newCaller(cfg, "")
	own.allowance = newAllowance()
	return &callers{
		own: own, ownToken: sha256.Sum256([]byte(token)), others: map[digest]*caller{}, allowances: map[string]allowance{},
		strangers: make(places, mostStrangers), streams: make(places, streamsTogether),
	}
}

func (c *callers) identify(ctx context.Context, authorization string) (*caller, error) {
	const remedy = "send `Authorization: Bearer TOKEN`, with the token that `kuntur web` gave when it last started, or one from condor_token_create"
	scheme, token, _ := strings.Cut(authorization, " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, noToken.errorf("the call has no token").so(remedy)
	}
	key := sha256.Sum256([]byte(token))
	if subtle.ConstantTimeCompare(key[:], c.ownToken[:]) == 1 {
		return c.own, nil
	} else if pin, expired := trust.PeekToken(token); pin == "" {
		return nil, noToken.errorf("that token is not this server's, nor a pool's").so(remedy)
	} else if expired {
		return nil, errExpired
	}
	c.mu.Lock()
	known := c.others[key]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	stranger := newCaller(c.own.Config, token)
	if err := c.check(ctx, stranger); err != nil {
		stranger.Close()
		return nil, err
	}
	return c.keep(key, stranger), nil
}

// check has the schedd judge a token.
func (c *callers) check(ctx context.Context, stranger *caller) error {
	leave, err := c.strangers.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	p := stranger.Borrow()
	defer stranger.GiveBack(p)
	_, err = p.Schedd(ctx)
	return err
}

func (c *callers) keep(key digest, newcomer *caller) *caller {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.others[key]; first != nil {
		newcomer.Close()
		return first
	}
	for key, other := range c.others {
		if len(c.others) < mostCallers {
			break
		}
		other.Close() // which lets its calls end first
		delete(c.others, key)
	}
	if _, known := c.allowances[newcomer.user]; !known {
		c.allowances[newcomer.user] = newAllowance()
	}
	newcomer.allowance, c.others[key] = c.allowances[newcomer.user], newcomer
	return newcomer
}

// places has room for so many at once.
type places chan struct{}

func (p places) take() bool {
	select {
	case p <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p places) leave() { <-p }

// enter waits a while for a place.
func (p places) enter(ctx context.Context) (leave func(), _ error) {
	select {
	case p <- struct{}{}:
		return p.leave, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(10 * time.Second):
		return nil, busy.errorf("the server has as many such calls under way as its limit of %d", cap(p)).so("try again")
	}
}
