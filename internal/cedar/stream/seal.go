package stream

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math"
	"slices"
)

const nonceBytes = 16

// A seal is AES-GCM in one direction. Its first frame starts with the nonce that later ones count up from, and also vouches for
// all that has passed in the clear.
type seal struct {
	cipher.AEAD
	transcript []byte
	first      [nonceBytes]byte
	frames     uint32
}

// Encrypt protects every later frame, in both directions. It is called between messages.
func (s *Stream) Encrypt(key []byte) {
	block, err := aes.NewCipher(key)
	if err != nil {
		s.Fail(err)
		return
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, nonceBytes)
	if err != nil {
		s.Fail(err)
		return
	}
	heard, said := s.heard.Sum(nil), s.said.Sum(nil)
	s.opener, s.sealer = &seal{AEAD: gcm, transcript: slices.Concat(heard, said)}, &seal{AEAD: gcm, transcript: slices.Concat(said, heard)}
	rand.Read(s.sealer.first[:])
}

// next returns the next frame's nonce, and what it is to vouch for. It is false if a nonce would come again.
func (s *seal) next(header []byte) (nonce, vouched []byte, ok bool) {
	nonce = slices.Clone(s.first[:])
	binary.BigEndian.PutUint32(nonce, binary.BigEndian.Uint32(nonce)+s.frames)
	vouched, s.transcript = slices.Concat(s.transcript, header), nil
	s.frames++
	return nonce, vouched, s.frames < math.MaxUint32
}

// seal appends a whole frame.
func (s *seal) seal(to []byte, last byte, plain []byte) (_ []byte, ok bool) {
	var opening []byte
	if s.frames == 0 {
		opening = s.first[:]
	}
	to = binary.BigEndian.AppendUint32(append(to, last), uint32(len(opening)+len(plain)+s.Overhead()))
	nonce, vouched, ok := s.next(to[len(to)-headerBytes:])
	return s.Seal(append(to, opening...), nonce, plain, vouched), ok
}

// open decrypts a frame in place.
func (s *seal) open(header, frame []byte) (plain []byte, ok bool) {
	if s.frames == 0 {
		frame = frame[copy(s.first[:], frame):]
	}
	nonce, vouched, ok := s.next(header)
	plain, err := s.Open(frame[:0], nonce, frame, vouched)
	return plain, ok && err == nil
}
