// Package etcd calls the few parts of etcd's version 3 API that failover needs, through the JSON gateway that every etcd
// serves on its client port. etcd's own Go client would add to the start-up of every tool.
package etcd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
)

// A Client uses one endpoint until that fails, and then the next. It is safe for concurrent use.
type Client struct {
	// Login, if it is set before the first call, is asked whenever etcd wants the client to sign in.
	Login func() (user, password string, _ error)

	endpoints []string
	http      *http.Client
	token     atomic.Pointer[string] // nil until it has signed in

	mu      sync.Mutex
	current *endpoint
}

type endpoint struct {
	index   int
	inUse   context.Context
	abandon context.CancelFunc
}

// New returns a client for some URLs. Nothing connects until it is needed.
func New(endpoints []string, secure *tls.Config) *Client {
	const dialPatience = 3 * time.Second
	transport := &http.Transport{TLSClientConfig: secure, DialContext: (&net.Dialer{Timeout: dialPatience}).DialContext, TLSHandshakeTimeout: dialPatience}
	c := &Client{endpoints: endpoints, http: &http.Client{Transport: transport}}
	c.use(0)
	return c
}

func (c *Client) use(index int) {
	c.current = &endpoint{index: index % len(c.endpoints)}
	c.current.inUse, c.current.abandon = context.WithCancel(context.Background())
}

// leave also ends the other calls at an endpoint, since a watch cannot tell silence from a broken connection.
func (c *Client) leave(failed *endpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == failed {
		failed.abandon()
		c.http.CloseIdleConnections()
		c.use(failed.index + 1)
	}
}

// A Refusal is an error after which it is certain that etcd has not done what was asked.
type Refusal struct{ Message string }

func (r Refusal) Error() string { return "etcd refuses: " + r.Message }

// post makes one call, and has hear read the answer.
func (c *Client) post(ctx context.Context, path string, request any, hear func(*json.Decoder) error) error {
	c.mu.Lock()
	at := c.current
	c.mu.Unlock()
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(at.inUse, cancel)()
	err := c.exchangeSignedIn(attempt, c.endpoints[at.index]+"/v3/", path, request, hear)
	if err == nil || errors.As(err, new(Refusal)) || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	c.leave(at)
	if wrapped, ok := errors.AsType[*url.Error](err); attempt.Err() != nil {
		err = errors.New("it does not answer")
	} else if ok {
		err = wrapped.Err
	}
	return fmt.Errorf("cannot use etcd at %s: %w", c.endpoints[at.index], err)
}

func (c *Client) exchange(ctx context.Context, address, token string, request any, hear func(*json.Decoder) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	call.Header.Set("Grpc-Metadata-Hasleader", "true") // a member that is parted from the others says so at once
	if token != "" {
		call.Header.Set("Authorization", token)
	}
	response, err := c.http.Do(call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && token != "" { // a streaming call has its code elsewhere
		return errLapsed
	} else if response.StatusCode != http.StatusOK {
		return failureOf(response)
	}
	return hear(json.NewDecoder(response.Body))
}

func failureOf(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // the status may be all that there is
	var failure struct {
		Code    codes.Code
		Message string
	}
	if json.Unmarshal(text, &failure) != nil {
		return errors.New(strings.TrimSpace(response.Status + " " + string(text)))
	}
	switch failure.Code {
	case codes.InvalidArgument, codes.NotFound, codes.PermissionDenied, codes.ResourceExhausted, codes.Unauthenticated:
		return Refusal{failure.Message}
	default:
		return errors.New(cmp.Or(failure.Message, response.Status))
	}
}

func (c *Client) call(ctx context.Context, path string, request, reply any) error {
	return c.post(ctx, path, request, into(reply))
}

func into(reply any) func(*json.Decoder) error {
	return func(from *json.Decoder) error {
		err := from.Decode(reply)
		from.More() // which reads to the end, so that the connection can be used again
		return err
	}
}
