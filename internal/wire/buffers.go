package wire

import (
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
)

// gRPC clears the whole of a buffer that it reuses, and by default has no size between 32 kB and 1 MB.
// With one for each power of two, a message costs in line with its length.
func init() {
	var sizes []int
	for size := 256; size <= window; size *= 2 {
		sizes = append(sizes, size)
	}
	experimental.SetDefaultBufferPool(mem.NewTieredBufferPool(sizes...))
}
