package wire

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ListenTCP opens a daemon's port. The kernel tests its connections, and ends those whose peer is gone:
// gRPC's own tests would also end those of local callers, who may be stopped or asleep for any time.
func ListenTCP(ctx context.Context, host string, port int) (net.Listener, error) {
	config := net.ListenConfig{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: quietFor, Interval: answerWithin / 2, Count: 3},
		Control:         func(_, _ string, raw syscall.RawConn) error { return raw.Control(limitRetransmission) },
	}
	return config.Listen(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

// Addresses returns where other machines might reach a listener, the loopback address last.
func Addresses(listener net.Listener) []string {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if !bound.Addr().IsUnspecified() {
		return []string{netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()).String()}
	}
	const most = 6 // a host of containers may have hundreds
	var addresses []string
	port := strconv.Itoa(int(bound.Port()))
	interfaces, _ := net.InterfaceAddrs() // without them there is still the loopback
	for _, address := range interfaces {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(addresses) < most {
			addresses = append(addresses, net.JoinHostPort(network.IP.String(), port))
		}
	}
	return append(addresses, net.JoinHostPort("127.0.0.1", port))
}

// MergeAddresses returns each address of some lists once, in their order but with those of loopback last.
func MergeAddresses(lists ...[]string) (merged []string) {
	for _, loopback := range []bool{false, true} {
		for _, address := range slices.Concat(lists...) {
			if strings.HasPrefix(address, "127.") == loopback && !slices.Contains(merged, address) {
				merged = append(merged, address)
			}
		}
	}
	return merged
}
