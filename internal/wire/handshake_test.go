package wire

import (
	"crypto/tls"
	"net"
	"testing"
	"testing/synctest"
)

func TestAHandshakeHasNoTurnWhileItsPeerIsSlow(t *testing.T) {
	for name, said := range map[string]string{"to finish its greeting": "\x16\x03", "to read the refusal": "\x16\x03\x01\x00\x04\x01\x00\x00\x00"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := net.Pipe()
				defer theirs.Close()
				go handshake(ours, &tls.Config{MinVersion: tls.VersionTLS13}) //nolint:errcheck // it cannot succeed
				if _, err := theirs.Write([]byte(said)); err != nil {
					t.Fatal(err)
				}
				if synctest.Wait(); len(handshakeTurns) > 0 {
					t.Error("it keeps others from their turn")
				}
			})
		})
	}
}
