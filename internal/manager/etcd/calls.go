package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"
)

// An Entry is a key as etcd has it. Created and Modified are revisions.
type Entry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value"`
	Created  int64  `json:"create_revision,string"`
	Modified int64  `json:"mod_revision,string"`
}

// A Range is one key, or all that begin alike.
type Range struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	KeysOnly bool   `json:"keys_only,omitempty"`
}

// Only returns the range of one key.
func Only(key string) Range { return Range{Key: []byte(key)} }

// Below returns the range of the keys that begin with a path and a slash.
func Below(path string) Range { return Range{Key: []byte(path + "/"), End: []byte(path + "0")} }

type header struct {
	Revision int64 `json:"revision,string"`
}

// Get returns the entries in a range, and the revision as of which they are. No earlier write is missing from them.
func (c *Client) Get(ctx context.Context, keys Range) (_ []Entry, revision int64, _ error) {
	var reply struct {
		Header  header  `json:"header"`
		Entries []Entry `json:"kvs"`
	}
	err := c.call(ctx, "kv/range", keys, &reply)
	return reply.Entries, reply.Header.Revision, err
}

// A Condition is what a transaction depends on. A key that does not exist has the revision 0.
type Condition map[string]any

// CreatedAt is the condition that a key is the one that was made in some revision.
func CreatedAt(key string, revision int64) Condition {
	return Condition{"key": []byte(key), "target": "CREATE", "create_revision": revision}
}

// ModifiedAt is the condition that a key has not changed since some revision.
func ModifiedAt(key string, revision int64) Condition {
	return Condition{"key": []byte(key), "target": "MOD", "mod_revision": revision}
}

// An Op is one change in a transaction.
type Op map[string]any

// Put sets a key, which ends with its lease unless that is 0.
func Put(key string, value []byte, lease Lease) Op {
	return Op{"request_put": map[string]any{"key": []byte(key), "value": value, "lease": lease}}
}

// Delete removes a key.
func Delete(key string) Op { return Op{"request_delete_range": Only(key)} }

// Txn makes all the changes if all the conditions hold, and otherwise none. It returns the revision after that.
func (c *Client) Txn(ctx context.Context, conditions []Condition, changes ...Op) (held bool, revision int64, _ error) {
	var reply struct {
		Header header `json:"header"`
		Held   bool   `json:"succeeded"`
	}
	err := c.call(ctx, "kv/txn", map[string]any{"compare": conditions, "success": changes}, &reply)
	return reply.Held, reply.Header.Revision, err
}

// A Lease is the id of one.
type Lease int64

type leaseMessage struct {
	ID      Lease `json:"ID,string"`
	Seconds int64 `json:"TTL,string,omitempty"`
}

// Grant returns a lease that lasts at least so long. The time is rounded down to seconds.
func (c *Client) Grant(ctx context.Context, lasts time.Duration) (Lease, error) {
	var reply leaseMessage
	err := c.call(ctx, "lease/grant", leaseMessage{Seconds: int64(lasts / time.Second)}, &reply)
	return reply.ID, err
}

// Revoke ends a lease, and with it its keys.
func (c *Client) Revoke(ctx context.Context, lease Lease) error {
	return c.call(ctx, "lease/revoke", leaseMessage{ID: lease}, &struct{}{})
}

// streamed is a message of a streaming call, in which an error takes the place of a result.
type streamed[T any] struct {
	Result *T `json:"result"`
	Error  struct {
		Message string `json:"message"`
	} `json:"error"`
}

func next[T any](from *json.Decoder) (*T, error) {
	var message streamed[T]
	if err := from.Decode(&message); err != nil || message.Result != nil {
		return message.Result, err
	}
	return nil, errors.New(cmp.Or(message.Error.Message, "its answer is empty"))
}

// Renew starts a lease's time afresh, and reports whether there still was one.
func (c *Client) Renew(ctx context.Context, lease Lease) (alive bool, _ error) {
	err := c.post(ctx, "lease/keepalive", leaseMessage{ID: lease}, func(from *json.Decoder) error {
		reply, err := next[leaseMessage](from)
		alive = err == nil && reply.Seconds > 0
		from.More() // which reads to the end, so that the connection can be used again
		return err
	})
	return alive, err
}

// AwaitChange returns once anything in a range has changed since a revision, or may have.
func (c *Client) AwaitChange(ctx context.Context, keys Range, since int64) error {
	request := map[string]any{"create_request": map[string]any{"key": keys.Key, "range_end": keys.End, "start_revision": since + 1}}
	return c.post(ctx, "watch", request, func(from *json.Decoder) error {
		for {
			news, err := next[struct {
				Events    []struct{} `json:"events"`
				Cancelled bool       `json:"canceled"`
			}](from)
			if err != nil || news.Cancelled || len(news.Events) > 0 {
				return err
			}
		}
	})
}
