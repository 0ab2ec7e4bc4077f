package vault

import (
	"bytes"
	"compress/flate"
	"hash/crc32"
	"io"
)

// A piece is far below etcd's limit of 1.5 MiB for a request.
const (
	smallestPiece = 16 << 10
	largestPiece  = 256 << 10
)

// split cuts JSON after some of its objects. Where depends only on the text just before, so a change to one object
// leaves nearly all the pieces as they were, and etcd's history grows by one of them.
func split(text []byte) (pieces [][]byte) {
	const window, oneIn = 512, 64
	for len(text) > 0 {
		end := min(len(text), largestPiece)
		for at := smallestPiece; at < end; at++ {
			if text[at] == '}' && crc32.ChecksumIEEE(text[at-window:at])%oneIn == 0 {
				end = at + 1
			}
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// seal binds a value to its name below the prefix, so that it cannot be passed off as another.
func (v *Vault) seal(name string, plain []byte) []byte {
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid
	_, _ = packer.Write(plain)                             // a buffer takes everything
	packer.Close()
	return v.cipher.Seal(nil, nil, packed.Bytes(), []byte(name))
}

func (v *Vault) unseal(name string, sealed []byte) ([]byte, error) {
	packed, err := v.cipher.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return nil, ErrForeign
	}
	return io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
}
