package wire

import (
	"iter"

	"google.golang.org/protobuf/proto"
)

// BatchBytes is the size at which a batch is sent: large enough to hide the cost of a message,
// small enough that both ends work at once.
const BatchBytes = 32 << 10

// Batches cuts messages into runs that each fit one gRPC message.
func Batches[T proto.Message](messages []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start, size := 0, 0
		for i, message := range messages {
			if size += proto.Size(message); size >= BatchBytes || i == len(messages)-1 {
				if !yield(messages[start : i+1]) {
					return
				}
				start, size = i+1, 0
			}
		}
	}
}

// An AdSender streams ads in batches. Neighbours that share an ad send it once, in whichever batches they fall.
type AdSender struct {
	Send   func(*AdBatch) error
	batch  AdBatch
	shared string
	size   int
}

// Add sends an ad, given as what it shares and what is its own.
func (s *AdSender) Add(shared, own string) error {
	switch {
	case shared != s.shared:
		s.batch.Groups = append(s.batch.Groups, &AdGroup{Shared: shared})
		s.shared = shared
		s.size += len(shared)
	case len(s.batch.Groups) == 0:
		s.batch.Groups = append(s.batch.Groups, &AdGroup{Continued: true})
	}
	group := s.batch.Groups[len(s.batch.Groups)-1]
	group.Own = append(group.Own, own)
	if s.size += len(own) + 2; s.size < BatchBytes {
		return nil
	}
	return s.Flush()
}

// Flush sends what is left.
func (s *AdSender) Flush() error {
	if len(s.batch.Groups) == 0 {
		return nil
	}
	batch := &AdBatch{Groups: s.batch.Groups}
	s.batch.Groups, s.size = nil, 0
	return s.Send(batch)
}

// InBatches turns a function that sends a batch into one that sends any number of messages.
func InBatches[T proto.Message](send func([]T) error) func([]T) error {
	return func(messages []T) error {
		for batch := range Batches(messages) {
			if err := send(batch); err != nil {
				return err
			}
		}
		return nil
	}
}
