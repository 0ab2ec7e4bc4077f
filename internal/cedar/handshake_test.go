package cedar

import (
	"bytes"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
)

// A recording is a peer that says what it has to, and hears nothing.
type recording struct {
	net.Conn
	from  string
	said  io.Reader
	heard bytes.Buffer
}

func (r *recording) Read(buffer []byte) (int, error) { return r.said.Read(buffer) }
func (r *recording) Write(data []byte) (int, error)  { return r.heard.Write(data) }
func (*recording) SetDeadline(time.Time) error       { return nil }
func (*recording) LocalAddr() net.Addr               { return &net.TCPAddr{IP: net.ParseIP("192.0.2.1")} }
func (r *recording) RemoteAddr() net.Addr            { return &net.TCPAddr{IP: net.ParseIP(r.from)} }

func lonelyServer(t testing.TB) *server {
	t.Helper()
	cfg, err := config.Load(config.Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV", "_CONDOR_LOCAL_DIR=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	env, err := daemon.Survey(layout.Schedd, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return newServer(layout.Schedd, env)
}

// opening returns the start of a handshake, and then a message for each number.
func opening(t testing.TB, methods string, numbers ...int64) []byte {
	t.Helper()
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	var wish job.Changes
	wish.Int("Command", 60020)
	wish.Text("AuthMethods", methods)
	wish.Text("CryptoMethods", "AES")
	wish.Text("ECDHPublicKey", base64.StdEncoding.EncodeToString(key.PublicKey().Bytes()))
	peer := &recording{}
	s := stream.New(peer)
	s.PutInt(authenticate)
	s.PutAd(wish.Packed())
	for _, number := range numbers {
		_ = s.End()
		s.PutInt(number)
	}
	_, _ = s.End(), s.Flush()
	return peer.heard.Bytes()
}

func (s *server) hear(t *testing.T, from string, said []byte) (heard string, _ error) {
	peer := &recording{from: from, said: bytes.NewReader(said)}
	c := &call{Stream: stream.New(peer)}
	c.Allowance = strangerBytes
	_, err := s.greet(t.Context(), c, peer)
	_ = c.Flush()
	return peer.heard.String(), err
}

func TestAWordIsNoProof(t *testing.T) {
	const claimToBe, fs = 2, 4
	s := lonelyServer(t)
	for _, c := range []struct {
		from string
		said []byte
		want string
	}{
		{"127.0.0.1", opening(t, "CLAIMTOBE", claimToBe), "no way to prove"},
		{"127.0.0.1", opening(t, "FS,CLAIMTOBE", claimToBe), "no way to prove"},
		{"198.51.100.7", opening(t, "FS,TOKEN", fs), "no way to prove"},
		{"127.0.0.1", opening(t, "FS", fs, 0, fs), "could not make a directory"},
	} {
		if !canProveAccounts && strings.Contains(c.want, "directory") {
			continue
		}
		heard, err := s.hear(t, c.from, c.said)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("from %s the error is %v, want %q", c.from, err, c.want)
		}
		if c.from != "127.0.0.1" && strings.Contains(heard, s.env.Dirs.Run) {
			t.Errorf("another machine was told a path: %q", heard)
		}
	}
}

// FuzzHandshake checks that nothing which is said without hearing the server gets a peer in, or leaves a file.
func FuzzHandshake(f *testing.F) {
	s := lonelyServer(f)
	f.Add(opening(f, "FS,IDTOKENS", 2052, 0, 2048, 0))
	f.Add(opening(f, "TOKEN", 2048, -1, -1, 0))
	f.Fuzz(func(t *testing.T, said []byte) {
		if _, err := s.hear(t, "127.0.0.1", said); err == nil {
			t.Fatal("it got in")
		}
		if left, _ := os.ReadDir(s.env.Dirs.Run + "/proofs"); len(left) > 0 {
			t.Fatalf("it left %v", left)
		}
	})
}
