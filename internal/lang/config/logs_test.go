package config

import (
	"testing"
	"time"
)

func TestLogLimits(t *testing.T) {
	for text, want := range map[string]logLimit{
		"0": {}, "4096": {bytes: 4096}, "2 * 1000": {bytes: 2000}, "10 Mb": {bytes: 10 << 20}, "1.5kb": {bytes: 1536}, "5M": {bytes: 5 << 20},
		"5m": {age: 5 * time.Minute}, "1 Day": {age: 24 * time.Hour}, "2 WK": {age: 14 * 24 * time.Hour},
	} {
		if got, err := parseLogLimit(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"much", "-1", "3 furlongs", "Mb"} {
		if got, err := parseLogLimit(text); err == nil {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}
