package access

import (
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/account"
)

// A pattern is one entry of an ALLOW or DENY list: "user@domain/host", "user@domain" or "host".
type pattern struct{ user, host string }

func patterns(entries []string) []pattern {
	list := make([]pattern, len(entries))
	for i, entry := range entries {
		entry = withPrefixLength(entry)
		user, host, both := strings.Cut(entry, "/")
		switch _, err := netip.ParsePrefix(entry); {
		case both && err != nil:
			list[i] = pattern{user, host}
		case strings.Contains(entry, "@"):
			list[i] = pattern{entry, "*"}
		default:
			list[i] = pattern{"*", entry}
		}
	}
	return list
}

// withPrefixLength turns a network's mask into its length, so that 10.1.0.0/255.255.0.0 becomes 10.1.0.0/16.
func withPrefixLength(entry string) string {
	before, last := path.Split(entry)
	_, notNetwork := netip.ParseAddr(path.Base(before))
	mask, notMask := netip.ParseAddr(last)
	if ones, bits := net.IPMask(mask.AsSlice()).Size(); notNetwork == nil && notMask == nil && bits > 0 {
		return before + strconv.Itoa(ones)
	}
	return entry
}

// namesHost reports whether the entry gives its machine by name, and not by address.
func (p pattern) namesHost() bool {
	return strings.Trim(p.host, "0123456789.*/") != "" && !strings.Contains(p.host, ":")
}

func (peer Peer) matches(p pattern) bool {
	name, domain := account.Split(peer.User)
	wantName, wantDomain := account.Split(p.user)
	qualified := strings.Contains(p.user, "@")
	if !glob(wantName, name) || qualified && !glob(strings.ToLower(wantDomain), strings.ToLower(domain)) {
		return false
	}
	if network, err := netip.ParsePrefix(p.host); err == nil {
		return network.Contains(peer.Address)
	}
	if address, err := netip.ParseAddr(strings.Trim(p.host, "[]")); err == nil {
		return address == peer.Address
	}
	if !p.namesHost() {
		return glob(p.host, peer.Address.String())
	}
	return slices.ContainsFunc(peer.Hosts, func(host string) bool { return glob(strings.ToLower(p.host), strings.ToLower(host)) })
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`, "/", "\x00")

// glob matches text in which only "*" is special.
func glob(pattern, text string) bool {
	matched, _ := path.Match(globEscapes.Replace(pattern), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}
