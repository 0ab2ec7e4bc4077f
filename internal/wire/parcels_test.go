package wire

import (
	"errors"
	"io"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

func TestAMessageGetsABufferOfAboutItsSize(t *testing.T) {
	full := proto.Size(&Parcel{Data: make([]byte, ParcelBytes)})
	for size, want := range map[int]int{1500: 2 << 10, 40_000: 64 << 10, full: 256 << 10} {
		if got := cap(*mem.DefaultBufferPool().Get(size)); got != want {
			t.Errorf("%d bytes get a buffer of %d, want %d", size, got, want)
		}
	}
}

// replay is a stream that gives its parcels, and then its error.
type replay struct {
	ParcelStream
	parcels []*Parcel
	err     error
}

func (r *replay) Recv() (next *Parcel, _ error) {
	if len(r.parcels) == 0 {
		return nil, r.err
	}
	next, r.parcels = r.parcels[0], r.parcels[1:]
	return next, nil
}

func TestPumpingParcelsGoesOnFromTheLastRead(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		result    *TransferResult
		end, want error
	}{{&TransferResult{}, broken, nil}, {nil, io.EOF, nil}, {nil, broken, broken}} {
		parcels := &Parcels{Stream: &replay{parcels: []*Parcel{{Data: []byte("abc")}, {}, {Data: []byte("de"), Result: c.result}}, err: c.end}}
		if _, err := parcels.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := Pump(&got, parcels); !errors.Is(err, c.want) || got.String() != "bcde" || parcels.Result != c.result {
			t.Errorf("with the result %v and the end %v: got %q and %v", c.result, c.end, &got, err)
		}
	}
}
