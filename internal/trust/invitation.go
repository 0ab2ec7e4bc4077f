package trust

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"strconv"
	"strings"
)

// An Invitation is all that a machine needs to join a pool. What it allows is on record at the manager.
type Invitation struct {
	Addresses []string // of the manager, as host:port
	Pin       Pin
	Secret    string
}

const invitationPrefix = "kuntur1-"

// String returns the token: one word that no shell treats specially.
func (i Invitation) String() string {
	body := []byte(strings.Join(append([]string{string(i.Pin), i.Secret}, i.Addresses...), " "))
	// The checksum tells a token that was copied badly from one that is refused.
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// ParseInvitation reads a token, even one that a mail program has folded.
func ParseInvitation(token string) (Invitation, error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(token), ""), invitationPrefix)
	if !ok {
		return Invitation{}, errors.New("that is not a token from `kuntur invite`, which starts with " + invitationPrefix)
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	end := max(len(data)-crc32.Size, 0)
	fields := strings.Split(string(data[:end]), " ")
	if err != nil || len(fields) < 3 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return Invitation{}, errors.New("the token is damaged or cut short; copy all of it again")
	}
	for _, address := range fields[2:] {
		if err := CheckAddress(address); err != nil {
			return Invitation{}, fmt.Errorf("the token is damaged: %w", err)
		}
	}
	return Invitation{Pin: Pin(fields[0]), Secret: fields[1], Addresses: fields[2:]}, nil
}

// CheckAddress reports why text is not a host and a port.
func CheckAddress(address string) error {
	host, port, _ := net.SplitHostPort(address)
	_, badPort := strconv.ParseUint(port, 10, 16)
	if badPort != nil || net.ParseIP(host) == nil && CheckName(host) != nil {
		return fmt.Errorf("%q is not an address such as host:9618", address)
	}
	return nil
}
