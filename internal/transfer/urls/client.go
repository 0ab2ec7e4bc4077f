package urls

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// An environment is a job's, as NAME=VALUE.
type environment []string

// first returns the value of the first of the variables that has one.
func (e environment) first(names ...string) string {
	for _, name := range names {
		for _, entry := range e {
			if value, _ := strings.CutPrefix(entry, name+"="); value != entry && value != "" {
				return value
			}
		}
	}
	return ""
}

// newClient returns a client that goes by the job's variables, and not by those of this process.
func newClient(env environment, scratch string) (*http.Client, error) {
	roots, err := authorities(env, scratch)
	if err != nil {
		return nil, err
	}
	proxyFor := (&httpproxy.Config{
		HTTPProxy:  env.first("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"),
		HTTPSProxy: env.first("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
		NoProxy:    env.first("no_proxy", "NO_PROXY"),
	}).ProxyFunc()
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err == nil && isMetadata(to.Addr()) {
			return lasting{fmt.Errorf("that is a cloud's metadata service, which is never asked: %w", syscall.EPERM)}
		}
		return nil
	}}
	return &http.Client{CheckRedirect: follow, Transport: &http.Transport{
		Proxy:                 func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:           dialer.DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		ExpectContinueTimeout: time.Second,
		DisableCompression:    true, // a .gz must arrive as it is stored
	}}, nil
}

// authorities returns the certificates that the job trusts, or nil for the machine's.
func authorities(env environment, scratch string) (*x509.CertPool, error) {
	const maxBundle = 16 << 20
	name := env.first("CURL_CA_BUNDLE", "SSL_CERT_FILE")
	if name == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	text, err := readStart(transfer.Resolve(scratch, name), maxBundle)
	if err != nil || !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("the job's environment names %s as its certificate authorities: %w", name, cmp.Or(err, errors.New("it holds none")))
	}
	return roots, nil
}

// isMetadata reports whether an address is one at which clouds hand out a machine's credentials.
// A server could otherwise redirect a download there.
func isMetadata(address netip.Addr) bool {
	return slices.Contains([]string{"169.254.169.254", "169.254.170.2", "100.100.100.200", "fd00:ec2::254"}, address.Unmap().WithZone("").String())
}

func follow(next *http.Request, before []*http.Request) error {
	const mostRedirects = 20
	next.Header.Del("Referer") // it would show the next server a signature
	switch last := before[len(before)-1]; {
	case next.Method != last.Method: // the answer to a GET would pass for that to the PUT
		return http.ErrUseLastResponse
	case len(before) > mostRedirects:
		return lasting{fmt.Errorf("it was redirected %d times: %w", mostRedirects, syscall.ELOOP)}
	case next.URL.Scheme != "https" && (last.URL.Scheme == "https" || next.URL.Scheme != "http"):
		return lasting{fmt.Errorf("a redirect from %s to %s is not followed", last.URL.Scheme, next.URL.Scheme)}
	}
	return nil
}
