package wire

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

// ErrRevoked is the answer to a machine that is no longer a member. It is the only one with its code.
var ErrRevoked = status.Error(codes.Aborted, "this machine has been revoked from the pool; it needs a new invitation")

// readBuffer is small because each of thousands of connections keeps one, on top of that of TLS. Larger reads go past it.
const readBuffer = 4 << 10

// An Admit refuses a call, or returns its context and a function for when it is over.
type Admit func(ctx context.Context, method string) (_ context.Context, over func(), _ error)

// NewServer returns a server for sockets and, if there is a keeper, for TLS. Every call goes through admit,
// and then through any interceptors that the options chain.
func NewServer(keeper *trust.Keeper, admit Admit, options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.Creds(serverCredentials{insecure.NewCredentials(), keeper, hostsIn(options)}),
		grpc.MaxRecvMsgSize(maxMessage), grpc.MaxHeaderListSize(64<<10), grpc.ConnectionTimeout(answerWithin),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(4*window), grpc.ReadBufferSize(readBuffer),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: quietFor / 2, PermitWithoutStream: true}),
		grpc.InTapHandle(screen(admit)),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			ctx, over, err := admit(ctx, call.FullMethod)
			if err != nil {
				return nil, err
			}
			defer over()
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			ctx, over, err := admit(stream.Context(), call.FullMethod)
			if err != nil {
				return err
			}
			defer over()
			return handle(server, admitted{stream, ctx})
		}))...)
}

type admitted struct {
	grpc.ServerStream
	ctx context.Context
}

func (a admitted) Context() context.Context { return a.ctx }

type serverCredentials struct {
	credentials.TransportCredentials
	keeper *trust.Keeper
	hosts  Hosts
}

func (c serverCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	proof := Proof{CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}}
	switch conn := conn.(type) {
	case vouched:
		conn.proof.CommonAuthInfo = proof.CommonAuthInfo
		return conn, conn.proof, nil
	case *shared:
		if err := conn.sort(); err != nil {
			return nil, nil, err
		}
	}
	if uid, local, err := localCaller(conn); local {
		proof.Local, proof.UID = true, uid
		return conn, proof, err
	}
	secure, err := handshake(conn, &tls.Config{
		MinVersion: tls.VersionTLS13, GetCertificate: c.present(conn, &proof), NextProtos: []string{"h2"},
		ClientAuth: tls.RequestClientCert, SessionTicketsDisabled: true,
	})
	if err != nil {
		return nil, nil, err
	}
	if from, err := netip.ParseAddrPort(conn.RemoteAddr().String()); err == nil {
		proof.Address = from.Addr().Unmap()
	}
	proof.Chain, proof.Shown = secure.ConnectionState().PeerCertificates, time.Now()
	proof.probation = putOnProbation(secure)
	return proof.probation, proof, nil
}
