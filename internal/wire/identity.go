package wire

import (
	"context"
	"net"
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// An Identity is who is at the other end of a connection, as the kernel tells it.
type Identity struct {
	credentials.CommonAuthInfo
	UID int
}

// AuthType makes Identity a [credentials.AuthInfo].
func (Identity) AuthType() string { return "peer" }

// Caller returns the identity behind a call to a server from [NewServer].
func Caller(ctx context.Context) Identity {
	from, _ := peer.FromContext(ctx)
	return from.AuthInfo.(Identity)
}

// OnlySelf admits the user who runs this process, and nobody else: the rule of a personal pool.
func OnlySelf(caller Identity, _ string) error {
	if caller.UID != os.Getuid() {
		return status.Errorf(codes.PermissionDenied, "this pool serves only the user who started it (uid %d), not uid %d", os.Getuid(), caller.UID)
	}
	return nil
}

type peerCredentials struct {
	credentials.TransportCredentials
}

func (peerCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return nil, nil, err
	}
	identity := Identity{CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}}
	if failed := raw.Control(func(fd uintptr) { identity.UID, err = peerUID(fd) }); failed != nil {
		return nil, nil, failed
	}
	return conn, identity, err
}
