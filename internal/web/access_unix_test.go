//go:build unix

package web_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestEveryCallNeedsTheToken(t *testing.T) {
	_, a := start(t)
	doc, err := contract()
	check(t, err)
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			if call := method + " " + strings.Replace(path[1:], "{id}", "1.0", 1); operation.Security == nil {
				a.with("").refuses(http.StatusUnauthorized, call+"?token="+a.token, "{}", "no token", "Cookie", "token="+a.token)
				a.with(a.token[1:]).refuses(http.StatusUnauthorized, call, "{}", "not this server's")
			}
		}
	}
	a.refuses(http.StatusForbidden, "GET pool", "", "other.test", "Host", "other.test:80")
	a.refuses(http.StatusServiceUnavailable, "GET pool", "", "no pool", "Host", "localhost:1")

	for call, status := range map[string]int{"GET openapi.yaml": http.StatusOK, "GET ../../": http.StatusOK, "OPTIONS pool": http.StatusNotFound} {
		response := a.with("").send(call, "", "Origin", "http://other.test")
		response.Body.Close()
		header := response.Header
		if response.StatusCode != status || header.Get("Access-Control-Allow-Origin")+header.Get("Set-Cookie") != "" || header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(header.Get("Content-Security-Policy"), "frame-ancestors 'none'; require-trusted-types-for 'script'") {
			t.Errorf("%s gave %s with %v", call, response.Status, header)
		}
	}

	first := a.send("GET changes", "")
	for range 31 {
		a.stream("changes")
	}
	a.refuses(http.StatusTooManyRequests, "GET changes", "", "limit of 32")
	a.refuses(http.StatusServiceUnavailable, "GET pool", "", "no pool")
	first.Body.Close()
	testpool.Await(t, "room for a stream", func() bool {
		response := a.send("GET changes", "")
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func TestWhereItListensAndKeepsItsToken(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	p.Write("open", strings.Repeat("x", 30))
	check(t, os.WriteFile(filepath.Join(p.Dir, "empty"), nil, 0o600))
	for flags, words := range map[string]string{
		"--listen :0": "unencrypted", "--listen 8080": "a host and a port", "--proxy-url http://pool.test": "https://", "--tls-cert x": "tls-key",
		"--token-file open": "open to other users", "--token-file empty": "does not hold a token",
	} {
		if said, err := p.Shell("kuntur web " + flags).CombinedOutput(); err == nil || !strings.Contains(string(said), words) {
			t.Errorf("with %s it said %s(error: %v)", flags, said, err)
		}
	}

	first := serve(t, p, "--token-file", "kept")
	token, err := os.ReadFile(filepath.Join(p.Dir, "kept"))
	check(t, err)
	if first.token != "" {
		t.Error("a kept token was printed")
	}
	port := testpool.FreePort(t)
	proxied := serve(t, p, "--token-file", "kept", "--listen", "127.0.0.1:"+port, "--proxy-url", "https://pool.test/k").with(strings.TrimSpace(string(token)))
	if proxied.url != "https://pool.test/k/" {
		t.Errorf("behind a proxy, the address is %s", proxied.url)
	}
	proxied.url = "http://127.0.0.1:" + port + "/"
	proxied.refuses(http.StatusServiceUnavailable, "GET pool", "", "no pool", "Host", "pool.test")
	proxied.refuses(http.StatusForbidden, "GET pool", "", "other.test", "Host", "other.test")

	model := httptest.NewUnstartedServer(nil) // for its certificate, and a client that trusts that
	model.EnableHTTP2 = true
	model.StartTLS()
	defer model.Close()
	key, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	check(t, err)
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw})))
	secure := serve(t, p, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	secure.client = model.Client()
	if _, change := secure.stream("changes")(); change.at("up") != "false" || !strings.HasPrefix(secure.url, "https://") {
		t.Errorf("%s says %v", secure.url, change.value)
	}
}
