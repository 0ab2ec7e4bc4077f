package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// A scraper is configured as docs/metrics.md has Prometheus.
type scraper struct {
	*testing.T
	address, token string
	client         *http.Client
}

func newScraper(h host, address string) scraper {
	s := scraper{T: h.t, address: address, token: strings.TrimSpace(h.Run("condor_token_create", "-authz", "READ"))}
	authority, err := os.ReadFile(layout.Of(h.Config()).AuthorityPEM())
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		s.Fatalf("no authority: %v", err)
	}
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: trust.ManagerName}}}
	return s
}

func (s scraper) get(path string, want int) string {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, "https://"+s.address+path, nil)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		s.Fatalf("%s: status %d, want %d: %v\n%s", path, response.StatusCode, want, err, body)
	}
	return string(body)
}

// pages returns the metrics of every target, by daemon@instance.
func (s scraper) pages() map[string]string {
	var groups []struct {
		Targets []string
		Labels  map[string]string
	}
	if err := json.Unmarshal([]byte(s.get("/targets", http.StatusOK)), &groups); err != nil {
		s.Fatal(err)
	}
	pages := map[string]string{}
	for _, group := range groups {
		s.address = group.Targets[0]
		page := s.get("/metrics?"+url.Values{"daemon": {group.Labels["__param_daemon"]}, "name": {group.Labels["__param_name"]}}.Encode(), http.StatusOK)
		if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
			s.Errorf("%v: %v %v", group.Labels, problems, err)
		}
		if key := group.Labels["daemon"]; group.Labels["instance"] == "far" {
			pages[key+"@far"] = page
		} else {
			pages[key] = page
		}
	}
	return pages
}

func TestPrometheusGetsEveryDaemonThroughTheManager(t *testing.T) {
	t.Parallel()
	address := "127.0.0.1:" + testpool.FreePort(t)
	p := newHost(t, "METRICS_ADDRESS="+address)
	p.Kill("condor_schedd")
	p.join("far", "--name", "far", p.invite())
	s := newScraper(p, address)

	p.Write("input", strings.Repeat("x", 1000))
	p.Write("a.sub", "executable = /bin/sh\ntransfer_executable = false\nshould_transfer_files = YES\ntransfer_input_files = input\nlog = log\n"+
		"arguments = \"-c 'exit $(Step)'\"\nqueue 3\nrequirements = false\nqueue 3\n")
	p.Run("condor_submit", "a.sub")
	p.Run("condor_hold", "1.3")
	p.Run("condor_rm", "1.4")
	p.Run("condor_wait", "-num", "4", "log")
	var pages map[string]string
	testpool.Await(t, "five daemons to attend", func() bool { pages = s.pages(); return len(pages) == 5 })
	for daemon, lines := range map[string][]string{
		"master":     {`kuntur_master_restarts_total{child="schedd"} 1`, `kuntur_master_restarts_total{child="manager"} 0`, `kuntur_master_child_up{child="schedd"} 1`},
		"manager":    {"kuntur_manager_leader 1", `kuntur_manager_machines{state="awake"} 1`, `kuntur_manager_slots{state="unclaimed"} 1`, "kuntur_manager_schedds 1"},
		"master@far": {`kuntur_master_child_up{child="startd"} 1`},
		"startd@far": {`kuntur_startd_runs_finished_total{outcome="done"} 1`, `kuntur_startd_runs_finished_total{outcome="failed"} 2`, "kuntur_startd_runs 0"},
		"schedd": {
			`kuntur_schedd_jobs{state="idle"} 1`, `kuntur_schedd_jobs{state="held"} 1`, "kuntur_schedd_jobs_submitted_total 6", "kuntur_schedd_jobs_started_total 3",
			`kuntur_schedd_jobs_finished_total{outcome="done"} 1`, `kuntur_schedd_jobs_finished_total{outcome="failed"} 2`,
			`kuntur_schedd_jobs_finished_total{outcome="removed"} 1`, "kuntur_schedd_jobs_held_total 1",
			`kuntur_schedd_transfer_bytes_total{direction="input"} 3000`, "kuntur_schedd_queue_writable 1", "kuntur_schedd_blocked_logs 0",
		},
	} {
		for _, line := range lines {
			if !strings.Contains(pages[daemon], "\n"+line+"\n") {
				t.Errorf("%s has no line %s:\n%s", daemon, line, pages[daemon])
			}
		}
	}
	if text := p.Run("kuntur", "metrics", "startd", "--name", "far", "--json"); !strings.Contains(text, `{"name":"kuntur_startd_runs_finished_total","labels":{"outcome":"failed"},"value":2}`) {
		t.Errorf("kuntur metrics prints %s", text)
	}
	if text := s.get("/metrics", http.StatusOK); strings.Contains(text, "negotiation_duration_seconds_count 0\n") || strings.Contains(text, "matches_total 0\n") {
		t.Errorf("the manager has counted no matching:\n%s", text)
	}
	s.get("/metrics?daemon=schedd", http.StatusOK)
	s.get("/metrics?daemon=startd&name=gone", http.StatusNotFound)
	s.get("/metrics?daemon=shadow", http.StatusBadRequest)
	another := strings.TrimSpace(p.Run("condor_token_create", "-identity", "someone@elsewhere"))
	for token, status := range map[string]int{"": http.StatusUnauthorized, s.token + "x": http.StatusUnauthorized, another: http.StatusForbidden} {
		s.token = token
		s.get("/targets", status)
		s.get("/metrics", status)
	}
}
