package manager

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A leading manager is the only candidate of a new pool.
type leading struct {
	env   daemon.Env
	conn  *grpc.ClientConn
	ended chan error
}

// lead returns once it leads. Each transaction on its way to etcd is shown to intercept, which reports whether it has answered.
func lead(t *testing.T, etcd *testpool.Etcd, intercept func(env daemon.Env, w http.ResponseWriter, body string) bool) *leading {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	l := &leading{ended: make(chan error, 1)}
	target, err := url.Parse(etcd.URL)
	must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // a watch that is given up
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // etcd refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !strings.HasSuffix(r.URL.Path, "txn") || !intercept(l.env, w, string(body)) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	cfg, err := config.Load(config.Options{Subsystem: "COLLECTOR", Environ: []string{
		"CONDOR_CONFIG=ONLY_ENV", "_CONDOR_LOCAL_DIR=" + t.TempDir(), "_CONDOR_NETWORK_INTERFACE=127.0.0.1", "_CONDOR_COLLECTOR_HOST=127.0.0.1:0",
		"_CONDOR_ETCD_ENDPOINTS=" + front.URL, "_CONDOR_ETCD_PREFIX=/" + t.Name(),
	}})
	must(err)
	must(layout.Of(cfg).Create(false))
	file, err := daemon.OpenLog(layout.Of(cfg).LogFile(layout.Manager))
	must(err)
	t.Cleanup(func() { file.Close() })
	l.env, err = daemon.Open(layout.Manager, cfg, daemon.NewLogFile(file), nil)
	must(err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { l.ended <- Run(t.Context(), l.env) })
	testpool.Await(t, "the lead", func() bool { return job.Of(l.env.Ad()).Bool("IsLeader", false) })
	l.conn, err = wire.Dial(l.env.Dirs.Socket(layout.Manager))
	must(err)
	t.Cleanup(func() { l.conn.Close() })
	return l
}

// writesHead reports whether a transaction puts the head of a document, which is also in its conditions.
func writesHead(t *testing.T, body string, which document) bool {
	return strings.Count(body, base64.StdEncoding.EncodeToString([]byte("/"+t.Name()+"/documents/"+which.name()))) > 1
}

func TestACandidate(t *testing.T) {
	etcd := testpool.StartEtcd(t)

	t.Run("heeds an order that comes while it takes over", func(t *testing.T) {
		l := lead(t, etcd, func(env daemon.Env, _ http.ResponseWriter, body string) bool {
			if writesHead(t, body, registryDocument) {
				off := &wire.Command{Verb: wire.VerbNegotiate, Arguments: map[string]string{"negotiator": wire.VerbOff}, Sender: &wire.Sender{Judged: true}}
				if answer := env.Obey(t.Context(), off); answer.Failure != "" {
					t.Error(answer.Failure)
				}
			}
			return false
		})
		ads, err := wire.NewAdminClient(l.conn).Ads(t.Context(), &wire.AdQuery{Type: wire.NegotiatorAd})
		if err == nil {
			_, err = ads.Recv()
		}
		if !errors.Is(err, io.EOF) {
			t.Errorf("the negotiator has an ad, or the query failed: %v", err)
		}
	})

	t.Run("resigns after a write whose outcome it cannot know", func(t *testing.T) {
		var tries atomic.Int64
		l := lead(t, etcd, func(_ daemon.Env, w http.ResponseWriter, body string) bool {
			switch {
			case !writesHead(t, body, accountsDocument):
				return false
			case tries.Add(1) == 1:
				w.WriteHeader(http.StatusBadGateway)
			default:
				http.Error(w, `{"code":8,"message":"database space exceeded"}`, http.StatusTooManyRequests)
			}
			return true
		})
		edit := &wire.AccountEdit{Verb: wire.AccountEdit_SET_FACTOR, Name: "ana@" + domain, Amount: 2}
		if _, err := wire.NewAccountantClient(l.conn).Edit(t.Context(), edit); err == nil {
			t.Error("the edit was acknowledged")
		}
		testpool.Await(t, "its end", func() bool { return len(l.ended) > 0 })
		if err := <-l.ended; err == nil || !strings.Contains(err.Error(), "it has resigned") {
			t.Errorf("it ended with %v", err)
		}
	})
}
