package power

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// port is that of the discard service, so that a machine which is awake ignores the packet.
const port = 9

// ParseHardware reads the address of an Ethernet adapter.
func ParseHardware(text string) (net.HardwareAddr, error) {
	address, err := net.ParseMAC(text)
	if err != nil || len(address) != 6 {
		return nil, fmt.Errorf("%.40q is not a hardware address such as 00:16:3e:5a:7b:01", text)
	}
	return address, nil
}

// HostOf returns the address in a daemon's MyAddress, or one that is not valid.
func HostOf(myAddress string) netip.Addr {
	hostPort, _, _ := strings.Cut(strings.Trim(myAddress, "<>"), "?")
	parsed, _ := netip.ParseAddrPort(hostPort)
	return parsed.Addr().Unmap()
}

// MyAddress is the inverse of [HostOf], for a machine on which nothing listens.
func MyAddress(host netip.Addr) string { return "<" + netip.AddrPortFrom(host, 0).String() + ">" }

// SubnetOf returns that of an IPv4 address with a mask such as 255.255.255.0.
func SubnetOf(host netip.Addr, mask string) (netip.Prefix, error) {
	parsed, _ := netip.ParseAddr(mask)
	ones, bits := net.IPMask(parsed.AsSlice()).Size()
	switch {
	case bits != 32:
		return netip.Prefix{}, fmt.Errorf("%.40q is not a subnet mask such as 255.255.255.0", mask)
	case !host.Is4():
		return netip.Prefix{}, fmt.Errorf("a broadcast needs an IPv4 address, and the machine has %v", host)
	}
	return host.Prefix(ones)
}

// MaskOf returns the mask of an IPv4 subnet.
func MaskOf(subnet netip.Prefix) string { return net.IP(net.CIDRMask(subnet.Bits(), 32)).String() }

// Broadcast returns the last address of an IPv4 subnet.
func Broadcast(subnet netip.Prefix) netip.Addr {
	address := subnet.Addr().As4()
	for i, fixed := range net.CIDRMask(subnet.Bits(), 32) {
		address[i] |= ^fixed
	}
	return netip.AddrFrom4(address)
}

// Packet returns the magic packet for an adapter.
func Packet(hardware net.HardwareAddr) []byte {
	return append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(hardware, 16)...)
}

// Wake sends that to an IPv4 broadcast address.
func Wake(hardware net.HardwareAddr, to netip.Addr) error {
	conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, port)))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write(Packet(hardware))
	return err
}

// An Attachment is one of this machine's IPv4 addresses, with the length of its subnet's prefix.
type Attachment struct {
	net.Interface
	Address netip.Prefix
}

// Attachments returns all that can be found.
func Attachments() (found []Attachment) {
	adapters, _ := net.Interfaces()
	for _, adapter := range adapters {
		addresses, _ := adapter.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				found = append(found, Attachment{adapter, prefix})
			}
		}
	}
	return found
}

// Broadcasts reports whether its subnet has an address for that.
func (a Attachment) Broadcasts() bool {
	return a.Flags&net.FlagBroadcast != 0 && a.Address.Bits() <= 30
}
