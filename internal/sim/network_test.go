package sim

import (
	"slices"
	"time"
)

// keepalive is the longest that an end takes to notice that its connection has broken.
const keepalive = 20 * time.Second

// A conn is an ordered stream each way. A message is the function that its receiver runs.
type conn struct {
	*world
	client, server *end
	local          bool // within one machine
	broken         bool
}

type end struct {
	*conn
	host   *host
	life   int
	inbox  []func()
	stuck  time.Duration // until when nothing arrives
	closed bool
	lost   func()
}

// dial returns a connection, which is broken from the start if the server is out of reach.
func (w *world) dial(from, to *host, local bool) *conn {
	c := &conn{world: w, local: local}
	c.client = &end{conn: c, host: from, life: from.life, lost: func() {}}
	c.server = &end{conn: c, host: to, life: to.life, lost: func() {}}
	if c.broken = to.down || c.blockedUntil() > w.now; c.broken {
		w.after(from, time.Second, c.client.close)
	} else {
		w.conns = append(w.conns, c)
	}
	return c
}

func (c *conn) blockedUntil() time.Duration {
	if c.local {
		return 0
	}
	return c.cut[[2]*host{c.client.host, c.server.host}]
}

func (w *world) connsOf(h *host) []*conn {
	return slices.DeleteFunc(slices.Clone(w.conns), func(c *conn) bool { return c.client.host != h && c.server.host != h })
}

// deliver sends a message to this end.
func (e *end) deliver(message func()) {
	if e.broken {
		return
	}
	if e.inbox = append(e.inbox, message); len(e.inbox) == 1 {
		e.after(e.nature, e.upTo(5*time.Millisecond), e.receive)
	}
}

func (e *end) receive() {
	if len(e.inbox) == 0 || e.closed || e.life != e.host.life {
		return
	}
	if wait := max(e.stuck, e.blockedUntil(), e.host.wakes) - e.now; wait > 0 {
		e.after(e.nature, wait, e.receive)
		return
	}
	message := e.inbox[0]
	if e.inbox = e.inbox[1:]; len(e.inbox) > 0 {
		e.after(e.nature, e.upTo(time.Millisecond), e.receive)
	}
	message()
}

// sever breaks a connection. Some of what is under way still arrives, and each end notices in its own time.
func (c *conn) sever() {
	if c.broken {
		return
	}
	c.broken, c.conns = true, slices.DeleteFunc(c.conns, func(other *conn) bool { return other == c })
	for _, e := range []*end{c.client, c.server} {
		kept := c.IntN(len(e.inbox) + 1)
		c.happened["message lost"] += len(e.inbox) - kept
		e.inbox = e.inbox[:kept]
		notice := pick(c.world, 5*time.Millisecond, 400*time.Millisecond, keepalive)
		if c.local {
			notice = min(notice, 400*time.Millisecond)
		}
		if e.life == e.host.life {
			c.after(e.host, c.upTo(notice), e.close)
		}
	}
}

func (e *end) close() {
	if !e.closed {
		e.closed = true
		e.sever()
		e.lost()
	}
}

// partition keeps two hosts apart. Their connections outlast a short one.
func (w *world) partition(a, b *host, length time.Duration) {
	for _, pair := range [][2]*host{{a, b}, {b, a}} {
		w.cut[pair] = max(w.cut[pair], w.now+length)
	}
	for _, c := range w.connsOf(a) {
		if patience := w.upTo(keepalive); !c.local && (c.client.host == b || c.server.host == b) && patience < length {
			w.after(w.nature, patience, c.sever)
		}
	}
}
