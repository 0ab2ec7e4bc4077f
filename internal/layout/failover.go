package layout

import (
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// Candidate reports whether this machine's manager is one of several, which leads only while etcd says so.
func Candidate(cfg *config.Config) bool { return cfg.Get("ETCD_ENDPOINTS") != "" && Runs(cfg, Manager) }

// OwnManagerAddress returns the entry of COLLECTOR_HOST that is for this machine's manager, or else the first.
// A candidate's COLLECTOR_PORT comes before the port there, which may be another's.
func OwnManagerAddress(cfg *config.Config) (host, port string) {
	entries := cfg.List("COLLECTOR_HOST")
	for i, entry := range entries {
		if h, p := ManagerAddress(cfg, entry); i == 0 || !IsThisMachine(cfg, host) && IsThisMachine(cfg, h) && !net.ParseIP(h).IsLoopback() {
			host, port = h, p
		}
	}
	if len(entries) == 0 || Candidate(cfg) && cfg.Configured("COLLECTOR_PORT") {
		port = cfg.Get("COLLECTOR_PORT")
	}
	return host, port
}

// IsThisMachine reports whether a host is one of this machine's names or addresses. It asks no name server.
func IsThisMachine(cfg *config.Config, host string) bool {
	address := net.ParseIP(host)
	if address == nil {
		return strings.EqualFold(host, cfg.Get("FULL_HOSTNAME")) || strings.EqualFold(host, cfg.Get("HOSTNAME"))
	}
	own, _ := net.InterfaceAddrs() // without them, none is known to be
	return slices.ContainsFunc(own, func(each net.Addr) bool {
		network, ok := each.(*net.IPNet)
		return ok && network.IP.Equal(address)
	})
}

// InEtcd returns a file that exists while the manager's other files are only copies of what etcd holds.
func (d Dirs) InEtcd() string { return filepath.Join(d.Spool, "in-etcd.json") }
