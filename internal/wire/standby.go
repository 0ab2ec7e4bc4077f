package wire

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// standbyProtocol is what a candidate that does not lead picks in the TLS handshake. It then sends a [Notice] as a line of
// JSON, and another at each change, so a caller that is waiting on a silent leader hears of the next at once.
const standbyProtocol = "kuntur-standby"

// mostHops lets a standby point to one that is still taking over, and that one to itself.
const mostHops = 2

// A Notice says who leads, or else why nobody is known to.
type Notice struct {
	Leader    string   `json:",omitempty"`
	Addresses []string `json:",omitempty"`
	Why       string   `json:",omitempty"`
}

// Leaderless comes before the cause in the error of a call that only standbys answered.
const Leaderless = "no manager leads the pool: "

// Error is for a caller that has got no further.
func (n Notice) Error() string {
	if n.Leader != "" {
		return fmt.Sprintf("%s leads the pool's managers, and does not answer at %s", n.Leader, n.Addresses[0])
	}
	return Leaderless + n.Why
}

// Point is all that a standby does for a caller from another machine. A caller hangs up when it has reached the leader,
// so a member that stays is reported as stranded, again and again.
func Point(conn net.Conn, keeper *trust.Keeper, notices *flow.Latest[Notice], stranded func(trust.Member)) {
	const strandedAfter = time.Second
	defer conn.Close()
	membership, err := keeper.Current()
	if err != nil || conn.SetDeadline(time.Now().Add(answerWithin)) != nil {
		return
	}
	secure, err := handshake(conn, &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*membership.TLS()}, NextProtos: []string{standbyProtocol}, SessionTicketsDisabled: true,
		ClientAuth: tls.RequestClientCert,
	})
	if err != nil {
		return
	}
	chain := secure.ConnectionState().PeerCertificates
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = secure.Read(make([]byte, 1)) // a caller sends nothing
	}()
	for {
		notice, changed := notices.Get()
		if json.NewEncoder(secure).Encode(notice) != nil {
			return
		}
		var overdue <-chan time.Time
		if notice.Leader != "" && len(chain) > 0 {
			overdue = time.Tick(strandedAfter)
		}
		for current := true; current; {
			select {
			case <-overdue:
				if member, expired, err := trust.Verify(chain[0], membership.Authority.Certificate, time.Now()); err == nil && !expired {
					stranded(member)
				}
			case <-changed:
				current = false
			case <-gone:
				return
			}
		}
	}
}

func (t Target) protocols() []string {
	if t.Role == trust.Manager && t.hops < mostHops {
		return []string{"h2", standbyProtocol}
	}
	return []string{"h2"}
}

// bePointed tries each leader that a standby names. It returns the last notice when either end gives up.
func (t Target) bePointed(ctx context.Context, standby *tls.Conn, reached chan<- *tls.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { standby.Close() })
	last, lines := Notice{Why: "a standby has hung up"}, json.NewDecoder(io.LimitReader(standby, 64<<10))
	for {
		var notice Notice
		if lines.Decode(&notice) != nil {
			return last
		}
		if last = notice; len(notice.Addresses) == 0 {
			last.Leader = ""
			continue
		}
		leader := t
		leader.Addresses, leader.hops = notice.Addresses, t.hops+1
		go func() {
			if conn, _, err := Reach(ctx, leader); err == nil {
				select {
				case reached <- conn.(*tls.Conn):
				case <-ctx.Done():
					conn.Close()
				}
			}
		}()
	}
}
