package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/version"
)

// dnsPatience is how long a tool may wait for the machine's own name.
const dnsPatience = 300 * time.Millisecond

// A host remembers the facts that are costly to detect.
type host struct {
	release   lazy[system]
	fromHosts lazy[string]
	fromDNS   lazy[string]
	addresses lazy[[]address]
}

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(detect func() T) T {
	l.once.Do(func() { l.value = detect() })
	return l.value
}

// A system is the operating system's account of itself.
type system struct {
	name, longName, version        string // such as Ubuntu, "Ubuntu 24.04.1 LTS" and 24.04
	kernel, kernelRelease, machine string
	shortName                      string          // if it is not the name
	windows                        *WindowsVersion // or nil
}

func (h *host) system() system { return h.release.get(detectSystem) }

// number returns the version as 100 * major + minor.
func (s system) number() int {
	parts := strings.Split(s.version+".", ".")
	major, _ := strconv.Atoi(parts[0]) // a rolling release has no number, and gets 0
	minor, _ := strconv.Atoi(parts[1])
	return 100*major + min(minor, 99)
}

// major is the whole number on Windows, where 6.0 and 6.1 were different products.
func (s system) major() int {
	if s.windows != nil {
		return s.number()
	}
	return s.number() / 100
}

func (s system) nameAndMajor() string {
	if s.windows != nil {
		return "WINDOWS" + strconv.Itoa(s.major())
	}
	return s.name + strconv.Itoa(s.major())
}

func (s system) legacyName() string {
	if s.windows != nil {
		return fmt.Sprintf("WINNT%d%d", s.windows.Major, s.windows.Minor)
	}
	return version.OpSys()
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
}

func (p probe) shortHostname() string {
	name, _, _ := strings.Cut(cmp.Or(p.knob("NETWORK_HOSTNAME"), hostname()), ".")
	return name
}

func (p probe) fullHostname() string {
	name := p.knob("NETWORK_HOSTNAME")
	if name != "" {
		return name
	}
	if name = hostname(); !strings.Contains(name, ".") {
		// A machine with no configuration is in no pool but its own, and needs no name server.
		cache, useDNS := &p.host.fromHosts, p.file != "" && !p.flag("NO_DNS", false)
		if useDNS {
			cache = &p.host.fromDNS
		}
		name = cache.get(func() string { return canonicalName(name, useDNS) })
	}
	if domain := strings.TrimPrefix(p.knob("DEFAULT_DOMAIN_NAME"), "."); domain != "" && !strings.Contains(name, ".") {
		name += "." + domain
	}
	return name
}

// canonicalName returns name with its domain, if the hosts file or the name server knows one.
func canonicalName(name string, useDNS bool) string {
	resolver := net.Resolver{PreferGo: true}
	if !useDNS {
		resolver.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
	}
	ctx, cancel := context.WithTimeout(context.Background(), dnsPatience)
	defer cancel()
	canonical, _ := resolver.LookupCNAME(ctx, name)
	if canonical = strings.TrimSuffix(canonical, "."); strings.Contains(canonical, ".") && !strings.HasPrefix(canonical, "localhost") {
		return canonical
	}
	return name
}

// An address is one of this machine's.
type address struct {
	ip     netip.Addr
	device string
}

func ipv4(ip netip.Addr) bool   { return ip.Is4() }
func ipv6(ip netip.Addr) bool   { return ip.Is6() }
func anyFamily(netip.Addr) bool { return true }

func (p probe) address(family func(netip.Addr) bool) string {
	return bestAddress(p.host.addresses.get(listAddresses), splitList(cmp.Or(p.knob("NETWORK_INTERFACE"), "*")), family)
}

// listAddresses leaves out what it cannot learn, which at worst leaves the loopback address.
func listAddresses() (addresses []address) {
	devices, _ := net.Interfaces()
	for _, device := range devices {
		networks, _ := device.Addrs()
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil && device.Flags&net.FlagUp != 0 {
				addresses = append(addresses, address{prefix.Addr(), device.Name})
			}
		}
	}
	if len(addresses) == 0 {
		return []address{{ip: netip.AddrFrom4([4]byte{127, 0, 0, 1})}}
	}
	return addresses
}

// bestAddress returns the most public address that a pattern allows, by number or by device.
func bestAddress(addresses []address, patterns []string, family func(netip.Addr) bool) string {
	var best netip.Addr
	for _, a := range addresses {
		allowed := slices.ContainsFunc(patterns, func(pattern string) bool {
			byNumber, _ := path.Match(pattern, a.ip.String())
			byDevice, _ := path.Match(pattern, a.device)
			return byNumber || byDevice
		})
		if allowed && family(a.ip) && (!best.IsValid() || reach(a.ip) > reach(best)) {
			best = a.ip
		}
	}
	if !best.IsValid() {
		return ""
	}
	return best.String()
}

func reach(ip netip.Addr) (rank int) {
	switch {
	case ip.IsLinkLocalUnicast():
		rank = 0
	case ip.IsLoopback():
		rank = 2
	case ip.IsPrivate():
		rank = 4
	default:
		rank = 6
	}
	if ip.Is4() {
		rank++
	}
	return rank
}
