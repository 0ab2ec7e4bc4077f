package wire

import (
	"errors"
	"fmt"
)

func peerUID(uintptr) (int, error) {
	return 0, fmt.Errorf("identify a caller on Windows: %w", errors.ErrUnsupported)
}

func withShortPath[T any](path string, use func(string) (T, error)) (T, error) { return use(path) }

// limitRetransmission leaves it to the system here.
func limitRetransmission(uintptr) {}
