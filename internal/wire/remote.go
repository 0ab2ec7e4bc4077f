package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A Target is a daemon on another machine, and what it must prove to be.
type Target struct {
	Addresses []string
	// Relay, if set, is the way round for when none of them answers soon.
	Relay func(context.Context) (net.Conn, error)

	Pins   []trust.Pin // its pool is one of these
	Role   trust.Role
	Member string           // its machine's id, or "" for any
	Own    *tls.Certificate // to present, or nil

	hops int // how many standbys have pointed the way to it
}

const (
	// Each way to a target gets this long to itself before the next is tried as well.
	headStart    = 100 * time.Millisecond
	reachTimeout = 5 * time.Second
)

// An Impostor error says that something answered, but was not the target.
type Impostor struct{ Cause error }

func (i Impostor) Error() string { return i.Cause.Error() }
func (i Impostor) Unwrap() error { return i.Cause }

// Reach returns a connection to the target by whichever way works first, and its pool's authority.
func Reach(ctx context.Context, target Target) (net.Conn, *x509.Certificate, error) {
	var ways []func(context.Context) (net.Conn, error)
	for _, address := range target.Addresses {
		ways = append(ways, func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) })
	}
	if target.Relay != nil {
		ways = append(ways, target.Relay)
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout+time.Duration(len(ways))*headStart)
	defer cancel()
	reached, failed := make(chan *tls.Conn), make(chan struct{}, len(ways))
	failures := make([]error, len(ways))
	var direct atomic.Int64 // how many addresses have not failed yet
	direct.Store(int64(len(target.Addresses)))
	for next, pending := 0, 0; next < len(ways) || pending > 0; {
		var turn <-chan time.Time
		if next < len(ways) {
			go func(way int) {
				err := target.try(ctx, ways[way], reached)
				// The relay is back as soon as a manager is, while an address that drops packets takes all the time there is.
				for pause := 2 * headStart; err != nil && way == len(target.Addresses) && direct.Load() > 0 && flow.Pause(ctx, pause); pause = min(2*pause, time.Second) {
					err = target.try(ctx, ways[way], reached)
				}
				if direct.Add(-1); err != nil {
					failures[way] = err
					failed <- struct{}{}
				}
			}(next)
			next, pending, turn = next+1, pending+1, time.After(headStart)
		}
		select {
		case conn := <-reached:
			return conn, conn.ConnectionState().PeerCertificates[1], nil
		case <-failed:
			pending--
		case <-turn:
		}
	}
	return nil, nil, target.mostTelling(failures)
}

// mostTelling picks the failure to report: an impostor, what a standby says, or else that of the first way. A loopback address that
// only follows others is most likely this machine's own, and says nothing of the target.
func (t Target) mostTelling(failures []error) error {
	for way, err := range failures {
		afterthought := way > 0 && way < len(t.Addresses) && strings.HasPrefix(t.Addresses[way], "127.")
		if errors.As(err, new(Impostor)) && !afterthought {
			return err
		}
	}
	if at := slices.IndexFunc(failures, func(err error) bool { return errors.As(err, new(Notice)) }); at >= 0 {
		return failures[at]
	}
	return cmp.Or(append(failures, errors.New("it has no address"))...)
}

func (t Target) try(ctx context.Context, open func(context.Context) (net.Conn, error), reached chan<- *tls.Conn) error {
	plain, err := open(ctx)
	if err != nil {
		return err
	}
	conn := tls.Client(plain, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: t.protocols(), ServerName: t.serverName(),
		// Members are known by their pool and their name in it, not by a host name.
		InsecureSkipVerify: true, VerifyConnection: t.verify,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return cmp.Or(t.Own, &tls.Certificate{}), nil
		},
	})
	if err = conn.HandshakeContext(ctx); err == nil && conn.ConnectionState().NegotiatedProtocol == standbyProtocol {
		err = t.bePointed(ctx, conn, reached)
	} else if err == nil {
		select {
		case reached <- conn:
			return nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	plain.Close()
	return err
}

func (t Target) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates
	if len(chain) != 2 || !slices.Contains(t.Pins, trust.PinOf(chain[1])) {
		return Impostor{trust.ErrStranger}
	}
	member, expired, err := trust.Verify(chain[0], chain[1], time.Now())
	switch {
	case err != nil:
		return Impostor{err}
	case expired:
		return Impostor{errors.New("its certificate has expired, or this machine's clock is wrong")}
	case !member.Has(t.Role) || t.Member != "" && member.ID != t.Member:
		return Impostor{fmt.Errorf("another machine of the pool, %s, answers there", member.Name)}
	}
	return nil
}

// DialAs reaches a target as a member of its pool.
func DialAs(ctx context.Context, membership *trust.Membership, target Target) (*grpc.ClientConn, error) {
	target.Pins, target.Own = []trust.Pin{membership.Pin()}, membership.TLS()
	conn, _, err := Reach(ctx, target)
	if err != nil {
		return nil, err
	}
	return Over(conn, "")
}
