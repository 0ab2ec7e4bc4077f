package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
)

var errLapsed = Refusal{"its token is no longer valid"}

// Only its words tell these failures of etcd's from others.
const (
	noUser      = "user name is empty"
	oldRights   = " is old" // "revision in header", or in later versions "revision of auth store"
	noUsersHere = "authentication is not enabled"
)

func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// exchangeSignedIn signs in first if there is no token, or if etcd no longer takes it: after a restart, or some minutes unused.
func (c *Client) exchangeSignedIn(ctx context.Context, root, path string, request any, hear func(*json.Decoder) error) error {
	if c.Login == nil {
		err := c.exchange(ctx, root+path, "", request, hear)
		if says(err, noUser) {
			return Refusal{"it serves only its users, so set ETCD_USER and ETCD_PASSWORD_FILE"}
		}
		return err
	}
	if token := c.token.Load(); token != nil {
		err := c.exchange(ctx, root+path, *token, request, hear)
		if !errors.Is(err, errLapsed) && !says(err, noUser) && !says(err, oldRights) {
			return err
		}
	}
	token, err := c.signIn(ctx, root)
	if err != nil {
		return err
	}
	c.token.Store(&token)
	return c.exchange(ctx, root+path, token, request, hear)
}

// signIn returns no token for an etcd without users, so that a site can give its managers a password before it requires one.
func (c *Client) signIn(ctx context.Context, root string) (token string, _ error) {
	user, password, err := c.Login()
	if err != nil { // which is no fault of the endpoint's, and has changed nothing there
		return "", Refusal{"it wants the password, which cannot be read: " + err.Error()}
	}
	var reply struct {
		Token string `json:"token"`
	}
	err = c.exchange(ctx, root+"auth/authenticate", "", map[string]string{"name": user, "password": password}, into(&reply))
	if says(err, noUsersHere) {
		return "", nil
	}
	return reply.Token, err
}
