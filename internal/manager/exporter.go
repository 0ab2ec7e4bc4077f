package manager

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	metricsKnob = "METRICS_ADDRESS"
	// scrapePatience is longer than Prometheus waits unless it is told to.
	scrapePatience = 30 * time.Second
	// maxScrapers keeps strangers from taking the descriptors that the pool's machines need.
	maxScrapers = 256
)

// An exporter serves Prometheus. It fetches each daemon's metrics through that daemon's stream, so workers need no port.
// Each daemon is a target of its own, whose labels Prometheus sets: no machine can speak for another.
type exporter struct {
	env    daemon.Env
	leader atomic.Pointer[admin] // nil in a standby
}

func metricsAddress(cfg *config.Config) (host string, port int, _ error) {
	text := cfg.Get(metricsKnob)
	host, digits, _ := net.SplitHostPort(text) // after an error there are no digits
	number, _ := strconv.ParseUint(digits, 10, 32)
	if text != "" && (number == 0 || number > 65535) {
		return "", 0, cfg.Problem(metricsKnob, fmt.Sprintf("%s is %q, which is not a host and a port", metricsKnob, text), "write it as localhost:9619, or as :9619 for every address")
	}
	return host, int(number), nil
}

// export opens the port, if the configuration asks for one.
func export(ctx context.Context, env daemon.Env) (*exporter, error) {
	e := &exporter{env: env}
	env.NeedsRestart(metricsKnob)
	env.OnScrape(func(page metrics.Page) {
		if leader := e.leader.Load(); leader != nil {
			leader.measure(page)
		} else {
			page.Set(metrics.Leader, 0)
		}
	})
	host, port, err := metricsAddress(env.Config)
	if port == 0 {
		return e, err
	}
	listener, err := wire.ListenTCP(ctx, host, port)
	if err != nil {
		return nil, fmt.Errorf("open the port for metrics: %w; free it, or change %s", err, metricsKnob)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /targets", e.forReaders(e.listTargets))
	routes.Handle("GET /metrics", e.forReaders(e.scrape))
	server := &http.Server{
		Handler: routes, TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: e.certificate},
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * scrapePatience, IdleTimeout: 5 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: log.New(io.Discard, "", 0), // any stranger could fill the log with failed handshakes
	}
	context.AfterFunc(ctx, func() { server.Close() })
	go server.ServeTLS(netutil.LimitListener(listener, maxScrapers), "", "") //nolint:errcheck // it ends only when it is closed
	env.Logger.Info("serving metrics", "address", listener.Addr())
	return e, nil
}

// certificate fails in a personal pool that has never made a token, which nobody could scrape anyway.
func (e *exporter) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	membership, err := e.env.Keeper.Current()
	if err != nil {
		return nil, err
	}
	return membership.TLS(), nil
}

func (e *exporter) forReaders(serve func(http.ResponseWriter, *http.Request, access.Caller)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		from, _ := netip.ParseAddrPort(r.RemoteAddr) // it is a TCP connection's
		caller, err := e.env.Guard.Bearer(r.Context(), token, from.Addr().Unmap())
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error()+"; send one from `condor_token_create -authz READ` as the bearer", http.StatusUnauthorized)
		} else if err := e.env.Guard.Check(caller, access.Read); err != nil {
			http.Error(w, "permission denied: "+err.Error(), http.StatusForbidden)
		} else {
			serve(w, r, caller)
		}
	}
}

// listTargets answers Prometheus's HTTP service discovery. A standby lists nothing, so every candidate may be asked.
func (e *exporter) listTargets(w http.ResponseWriter, r *http.Request, _ access.Caller) {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	groups := []group{}
	if leader := e.leader.Load(); leader != nil {
		for _, at := range leader.attending("") {
			title := layout.Title(at.daemon)
			labels := map[string]string{"__param_daemon": title, "__param_name": at.name, "daemon": title, "instance": at.machine}
			groups = append(groups, group{[]string{r.Host}, labels})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups) // it fails if the caller has gone
}

func (e *exporter) scrape(w http.ResponseWriter, r *http.Request, caller access.Caller) {
	ctx, cancel := context.WithTimeoutCause(r.Context(), scrapePatience, errors.New("the daemon does not answer"))
	defer cancel()
	word, name := cmp.Or(r.FormValue("daemon"), layout.Title(layout.Manager)), r.FormValue("name")
	command, leader, answer := &wire.Command{Verb: wire.VerbMetrics}, e.leader.Load(), &wire.Answer{}
	switch kind := layout.Titled(word); {
	case kind == "":
		http.Error(w, fmt.Sprintf("%.40q is not a daemon; give master, manager, schedd or startd", word), http.StatusBadRequest)
		return
	case kind == layout.Manager && (name == "" || name == e.env.Name()):
		command.Sender = e.env.Guard.Vouch(caller, true)
		answer = e.env.Obey(ctx, command)
	case leader == nil:
		answer.Failure = "this manager is a standby; ask the leader"
	default:
		at, found := leader.attendeeNamed(kind, cmp.Or(name, e.env.Host))
		if !found {
			http.Error(w, fmt.Sprintf("the pool has no such %s at present; /targets lists its daemons", layout.Title(kind)), http.StatusNotFound)
			return
		}
		answer = leader.ask(ctx, caller, at, name, command)()
	}
	if answer.Failure != "" {
		http.Error(w, answer.Failure, http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(answer.Result) // it fails if the caller has gone
}

// attendeeNamed takes any name that a tool does. A daemon's own, which Prometheus gives, costs the same in a pool of any size.
func (a *admin) attendeeNamed(kind, name string) (attendee, bool) {
	a.attendance.Lock()
	if at := a.attendees[attendeeKey{kind, name}]; at != nil {
		defer a.attendance.Unlock()
		return *at, true
	}
	a.attendance.Unlock()
	if found := directoryOf(a.attending(kind)).find(name); len(found) == 1 {
		return *found[0], true
	}
	return attendee{}, false
}
