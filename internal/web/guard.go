package web

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// contentPolicy lets a page load only the server's own files, and turn no string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	// Another site can point its own name at this address, and its pages would then be of the same origin.
	if host := (&url.URL{Host: r.Host}).Hostname(); !IsLoopback(host) && s.options.Host != "*" && !strings.EqualFold(host, s.options.Host) {
		fail(w, &failure{Kind: denied, Message: fmt.Sprintf("this server does not answer to the name %q", host), Remedy: "use the address that `kuntur web` printed, or start it with --proxy-url"})
		return
	}
	s.mux.ServeHTTP(w, r)
}

// IsLoopback reports whether a host is this machine to whoever names it. It asks no name server.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
