package manager

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/manager/etcd"
)

// etcdKnobs are the same on every candidate, and a new one starts with the leader's.
var etcdKnobs = []string{"ETCD_ENDPOINTS", "ETCD_PREFIX", "ETCD_LEASE_TIME", "ETCD_CAFILE", "ETCD_CERTFILE", "ETCD_KEYFILE", "ETCD_USER", "ETCD_PASSWORD_FILE"}

type etcdSettings struct {
	endpoints []string
	prefix    string
	lease     time.Duration
	secure    *tls.Config
	login     func() (user, password string, _ error) // or nil
}

func (s etcdSettings) newClient() *etcd.Client {
	client := etcd.New(s.endpoints, s.secure)
	client.Login = s.login
	return client
}

func readEtcdSettings(cfg *config.Config) (s etcdSettings, _ error) {
	const shortestLease = 2 * time.Second
	if cfg.Get("ETCD_ENDPOINTS") == "" {
		return s, nil
	}
	r := config.NewReader(cfg)
	complain := func(knob, cause, remedy string) { r.Refuse(knob, knob+" "+cause, remedy) }
	s.prefix, s.secure = strings.TrimRight(cfg.Get("ETCD_PREFIX"), "/"), &tls.Config{MinVersion: tls.VersionTLS12}
	authorities, certificate, key := cfg.Get("ETCD_CAFILE"), cfg.Get("ETCD_CERTFILE"), cfg.Get("ETCD_KEYFILE")
	for _, endpoint := range cfg.List("ETCD_ENDPOINTS") {
		switch parsed, err := url.Parse(endpoint); {
		case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil:
			complain("ETCD_ENDPOINTS", "has an entry that is not a URL with just a host and a port", "write each as https://host:2379")
		case parsed.Scheme == "http" && authorities+certificate != "":
			complain("ETCD_ENDPOINTS", "has "+endpoint+", where ETCD_CAFILE and ETCD_CERTFILE would have no effect", "write https://")
		}
		s.endpoints = append(s.endpoints, strings.TrimRight(endpoint, "/"))
	}
	if s.endpoints == nil {
		complain("ETCD_ENDPOINTS", "names no server", "write each as https://host:2379")
	}
	var err error
	if s.lease, err = cfg.Seconds("ETCD_LEASE_TIME"); err != nil {
		r.Note(err)
	} else if s.lease = s.lease.Truncate(time.Second); s.lease < shortestLease {
		complain("ETCD_LEASE_TIME", fmt.Sprintf("is under %v, which leaves no time to renew a lease", shortestLease), "raise it, or remove the line")
	}
	if authorities != "" {
		s.secure.RootCAs = x509.NewCertPool()
		if text, err := os.ReadFile(authorities); err != nil {
			complain("ETCD_CAFILE", "cannot be read: "+err.Error(), "")
		} else if !s.secure.RootCAs.AppendCertsFromPEM(text) {
			complain("ETCD_CAFILE", "names a file that has no certificate in PEM form", "")
		}
	}
	if certificate+key != "" {
		// They are read for each connection, so that they can be renewed.
		s.secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(certificate, key)
			return &pair, err
		}
		if _, err := s.secure.GetClientCertificate(nil); err != nil {
			complain("ETCD_CERTFILE", "and ETCD_KEYFILE cannot be used: "+err.Error(), "")
		}
	}
	s.login = readEtcdLogin(r)
	return s, r.Err()
}

// readEtcdLogin returns a function that reads the password each time, so that it can be changed without a restart.
func readEtcdLogin(r *config.Reader) func() (user, password string, _ error) {
	user, file := r.Get("ETCD_USER"), r.Get("ETCD_PASSWORD_FILE")
	login := func() (string, string, error) {
		text, err := source.ReadFile(file)
		return user, strings.TrimRight(text, "\r\n"), err
	}
	switch _, _, err := login(); {
	case user == "" && file == "":
		return nil
	case user == "":
		r.Refuse("ETCD_PASSWORD_FILE", "ETCD_PASSWORD_FILE has no effect without ETCD_USER", "set both, or neither")
	case file == "":
		r.Refuse("ETCD_USER", "ETCD_USER needs a password", "put it in a file that only the manager can read, and name that in ETCD_PASSWORD_FILE")
	case err != nil:
		r.Refuse("ETCD_PASSWORD_FILE", "ETCD_PASSWORD_FILE cannot be read: "+err.Error(), "")
	}
	return login
}
