package web

import (
	"bytes"
	"encoding/json"
	"math"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Ads hold whatever users put there. These types make JSON of any of it.

// A moment is seconds since 1970.
type moment int64

func (m moment) MarshalText() ([]byte, error) {
	const endOf9999 = 253402300799
	return time.Unix(min(max(int64(m), 0), endOf9999), 0).UTC().MarshalText()
}

// An amount is shown to two decimals.
type amount float64

func (a amount) MarshalJSON() ([]byte, error) {
	const most = 1e18
	if math.IsNaN(float64(a)) {
		a = 0
	}
	return json.Marshal(math.Round(float64(min(max(a, -most), most))*100) / 100)
}

func adJSON(ad *classad.Ad) json.RawMessage {
	var text bytes.Buffer
	_ = classad.NewWriter(&text, classad.JSONLines).Write(ad) // a buffer takes anything
	return asUTF8(text.Bytes())
}

func asUTF8(text []byte) []byte { return bytes.ToValidUTF8(text, []byte("\uFFFD")) }

// shorten keeps one job's text from filling a list.
func shorten(text string) string {
	const most = 2048
	if len(text) > most {
		return text[:most] + "…"
	}
	return text
}

type counts struct {
	Idle    int64 `json:"idle"`
	Running int64 `json:"running"`
	Held    int64 `json:"held"`
}

func countsOf(c job.Counts) counts {
	return counts{int64(c[job.Idle]), int64(c[job.Running] + c[job.Suspended] + c[job.TransferringOutput]), int64(c[job.Held])}
}
